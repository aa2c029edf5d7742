"""Reads the lines of text in a design, with the models that rapidocr ships."""

import os
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import cv2

from dsh_patcher.match.geometry import Rect
from dsh_patcher.match.pictures import Array
from dsh_patcher.refusal import Refusal

_WIDEST = 1600  # px; text is looked for in a copy no wider than this
_STRIP, _OVERLAP = 1280, 128  # px of that copy; strips bound the memory, and a line lies whole in one of them
_LEAST_CONFIDENCE = 0.6


@dataclass
class Line:
    text: str
    rect: Rect  # rough, with a margin
    centres: list[float]  # the rough x of each character

    def times(self, factor: float) -> "Line":
        return Line(self.text, self.rect.times(factor), [centre * factor for centre in self.centres])


def read_lines(pixels: Array) -> list[Line]:
    """In the picture's own pixels, from the top down."""
    reader = _open_reader()
    rects = _find_lines(reader, pixels)
    if not rects:
        return []
    read = reader.recognize_txt([cv2.cvtColor(pixels[rect.slices()], cv2.COLOR_RGB2BGR) for rect in rects])
    lines = []
    for rect, text, confidence, words in zip(rects, read.txts, read.scores, read.word_results, strict=True):
        if confidence >= _LEAST_CONFIDENCE and (text := text.strip()):
            columns = iter(column for word in words.word_cols for column in word)  # a space has none
            centres: list[float] = []
            for letter in text:
                along = None if letter.isspace() else (next(columns) + 0.5) / words.line_txt_len
                centres.append(centres[-1] if along is None else rect.left + along * rect.width)
            lines.append(Line(text, rect, centres))
    return sorted(lines, key=lambda line: (line.rect.top, line.rect.left))


def _open_reader() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this as it loads
    from rapidocr.main import RapidOCR

    finder, reader = (files("rapidocr") / "models" / f"PP-OCRv6_{task}_small.onnx" for task in ("det", "rec"))
    for model in (finder, reader):
        if not model.is_file():
            raise Refusal(
                f'{model} is missing, and match downloads nothing. Reinstall: pipx install --force ".[match]"'
            )
    return RapidOCR(
        params={
            # Given a path, rapidocr downloads nothing.
            "Det.model_path": str(finder),
            "Rec.model_path": str(reader),
            "Global.use_cls": False,
            "Global.use_rec": False,
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Global.return_word_box": True,
            "Global.log_level": "critical",
            "Det.limit_type": "max",
            "Det.limit_side_len": 2 * _WIDEST,
            # Lines are read one by one, since padding them to one length takes longer.
            "Rec.rec_batch_num": 1,
            "Rec.rec_img_shape": [3, 48, 48],
        }
    )


def _find_lines(reader: Any, pixels: Array) -> list[Rect]:
    height, width = pixels.shape[:2]
    factor = min(1, _WIDEST / width)
    strip, overlap = round(_STRIP / factor), round(_OVERLAP / factor)
    rects = []
    for top in range(0, height, strip):
        start = max(0, top - overlap)
        part = cv2.cvtColor(pixels[start : top + strip + overlap], cv2.COLOR_RGB2BGR)
        part = cv2.resize(part, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        part = cv2.copyMakeBorder(part, 0, -part.shape[0] % 32, 0, -part.shape[1] % 32, cv2.BORDER_REPLICATE)
        boxes = reader(part).boxes
        for corners in [] if boxes is None else boxes / factor:
            rect = Rect(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()).moved(0, start)
            rect = Rect(*map(round, rect.cut_to(Rect(0, 0, width, height))))
            if top <= rect.centre[1] < top + strip and rect.area:
                rects.append(rect)
    return rects
