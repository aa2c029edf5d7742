"""Pastes an image into conversations on a stage, and says how far it got."""

from collections.abc import Iterator

from dsh_patcher.dsh.client import Declined
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.scripted import POINTER
from dsh_patcher.rehearsal.stage import TOOL, VISION_ANSWER, Chat, follow_pointer, picture
from dsh_patcher.report import Finding

ADMITTED = "admitted"
POINTER_SENT = "pointer sent, no image"
TEXT_SENT = "text sent, no image"
TOOL_CALLED = "tool called"
REACHED_VISION = "image reached vision"
NEXT_TURN = "next turn fine"
STEPS = (ADMITTED, POINTER_SENT, TOOL_CALLED, REACHED_VISION, NEXT_TURN)
DESCRIBE_STEPS = (ADMITTED, TEXT_SENT, REACHED_VISION, NEXT_TURN)


def paste_steps(chats: dict[str, Chat], describing: bool = False) -> Iterator[Finding]:
    """A finding for each step, up to the first that failed in any of the conversations."""
    failures = {}
    for name, chat in chats.items():
        if failure := _first_failure(chat, name, describing):
            step, reason = failure
            failures[step] = f"on {name}: {reason}"
    for step in DESCRIBE_STEPS if describing else STEPS:
        if step in failures:
            yield Finding(step, "broke", failures[step], False)
            return
        yield Finding(step, "seen")


def _first_failure(chat: Chat, name: str, describing: bool) -> tuple[str, str] | None:
    """The step that failed, and why."""
    vision, sent = chat.stage.vision, TEXT_SENT if describing else POINTER_SENT
    seen_before = len(vision.requests)
    try:  # each conversation has its own picture, since describe mode caches by picture
        requests = chat.say(picture(name[:3]), steps=() if describing else (follow_pointer,))
    except Refusal as refusal:
        return ADMITTED if isinstance(refusal, Declined) else sent, str(refusal)
    first, last = requests[0], requests[-1]
    if any(request.images for request in requests):
        return sent, "the image itself went to the text-only model"
    if not POINTER.search(first.text):
        return sent, "the model was told nothing about the image"
    if not describing and TOOL not in str(first.body.get("tools")):
        return TOOL_CALLED, f"the model was not offered {TOOL}"
    if not describing and not last.tool_results:
        return TOOL_CALLED, f"the model got no result from {TOOL}"
    if not any(request.images for request in vision.requests[seen_before:]) or VISION_ANSWER not in last.text:
        return REACHED_VISION, "".join(last.tool_results) or "no answer came"
    try:
        return (NEXT_TURN, "the image went to the text-only model") if chat.say()[-1].images else None
    except Refusal as refusal:
        return NEXT_TURN, str(refusal)
