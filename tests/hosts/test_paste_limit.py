"""The oldest DSH refuses large images. The plugin lifts that while it is loaded, unless the user set the limit."""

import pytest

from dsh_patcher.dsh.client import Declined
from dsh_patcher.rehearsal.stage import picture
from dsh_patcher.route.presets import Preset
from dsh_patcher.waiting import wait_for
from tests.hosts.looks import encoded, noise, opened

RETINA, HEAVY = picture(size=(2880, 1800)), encoded(noise((1300, 1300)))


@pytest.mark.parametrize(
    ("limit", "refused", "taken"),
    [({"maxImageDimension": 2000}, RETINA, HEAVY), ({"maxImageBytes": 1_000_000}, HEAVY, RETINA)],
    ids=["side", "bytes"],
)
def test_a_limit_that_the_user_set_is_kept_and_the_other_is_lifted(oldest, limit, refused, taken):
    oldest.add_route()
    oldest.install()
    oldest.rows.append({"id": "attachment-local", "config": limit})
    oldest.boot()
    chat = oldest.chat()
    with pytest.raises(Declined, match="TOO_LARGE"):
        chat.say(refused)
    assert "[Image attachment=" in chat.say(taken)[0].text


def test_unloading_brings_the_limit_back_and_what_was_pasted_stays_usable(oldest):
    oldest.add_route("seeing", Preset().entry(f"{oldest.text.url}/v1", "eyes", None))
    oldest.text.takes_images = True
    oldest.install()
    oldest.boot()
    chat = oldest.chat(("seeing", "eyes"))
    chat.say(RETINA, HEAVY)

    def is_refused(image):
        try:
            oldest.chat(("seeing", "eyes")).say(image)
        except Declined as refusal:
            return "TOO_LARGE" in str(refusal)
        return False

    with oldest.home.profile_patch.open("a") as patch:
        patch.write("- id: dsh-patcher-vision\n  disabled: true\n")
    wait_for(lambda: is_refused(RETINA), 20, "the plugin to unload")
    assert is_refused(HEAVY)
    assert [image.size for image in opened(chat.say()[-1])] == [(2000, 1250), (1300, 1300)]
