"""One table, written for the terminal, Markdown, LaTeX or a notebook. Users' text stays text in each."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from textwrap import fill

from detect_eval.output import printable
from detect_eval.table import html_text

TERMINAL_WIDTH = 100
LATEX_COLUMNS, LATEX_LINES = 5, 40  # what fits on a page of the article class
LATEX_FLOATS = 16  # LaTeX stops with an error if many more wait for a place

_SHRINK_TO_FIT = r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*`"}  # these would join what comes before
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


@dataclass(frozen=True)
class Cell:
    value: str
    below: tuple[str, ...] = ()
    """Smaller lines, such as the interval."""
    marks: str = ""
    is_best: bool = False


@dataclass(frozen=True)
class Sheet:
    corner: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]
    caption: str

    def _lines(
        self, main: Callable[[Cell], str], small: Callable[[str], str]
    ) -> Iterator[tuple[str | None, list[str]]]:
        """Each row's name and values, then a nameless line for each of the smaller ones."""
        for name, cells in self.rows:
            yield name, [main(cell) for cell in cells]
            for at in range(max((len(cell.below) for cell in cells), default=0)):
                yield None, [small(cell.below[at]) if at < len(cell.below) else "" for cell in cells]

    def text(self) -> str:
        from rich.cells import cell_len

        def main(cell: Cell) -> str:
            return f"{cell.value} {cell.marks}".rstrip()

        lines = [(self.corner, list(self.columns)), *self._lines(main, str)]
        padded = []
        for column in zip(*([name or "", *cells] for name, cells in lines), strict=True):
            texts = [printable(text) for text in column]
            width = max(map(cell_len, texts)) + 2
            padded.append([text + " " * (width - cell_len(text)) for text in texts])
        blocks = [padded[0]]
        for part in padded[1:]:
            if blocks[-1] is not padded[0] and cell_len(blocks[-1][0] + part[0]) > TERMINAL_WIDTH + 2:
                blocks.append(padded[0])
            blocks[-1] = [left + right for left, right in zip(blocks[-1], part, strict=True)]
        tables = ["\n".join(line.rstrip() for line in block) for block in blocks]
        return "\n\n".join([*tables, fill(printable(self.caption), TERMINAL_WIDTH)])

    def markdown(self) -> str:
        def content(cell: Cell) -> str:
            value = f"**{cell.value}**" if cell.is_best else cell.value
            marks = f"<sup>{_markdown(cell.marks)}</sup>" if cell.marks else ""
            return " ".join([value + marks, *cell.below])

        lines = [
            [_markdown(name) for name in (self.corner, *self.columns)],
            [":--", *["--:"] * len(self.columns)],
            *([_markdown(name), *map(content, cells)] for name, cells in self.rows),
        ]
        return "\n".join([*(f"| {' | '.join(line)} |" for line in lines), "", _markdown(self.caption)])

    def html(self) -> str:
        def content(cell: Cell) -> str:
            value = f"<b>{cell.value}</b>" if cell.is_best else cell.value
            marks = f"<sup>{cell.marks}</sup>" if cell.marks else ""
            below = "".join(f"<br><small>{html_text(line)}</small>" for line in cell.below)
            return f"<td>{value}{marks}{below}</td>"

        head = "".join(f"<th>{html_text(name)}</th>" for name in (self.corner, *self.columns))
        body = "".join(
            f'<tr><th scope="row">{html_text(name)}</th>{"".join(map(content, cells))}</tr>'
            for name, cells in self.rows
        )
        caption = (
            f'<caption style="caption-side: bottom; text-align: left">{html_text(self.caption)}</caption>'
        )
        return f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def latex(self) -> str:
        """Needs booktabs, and shrinks to fit if graphicx is loaded. A large table is cut into several."""
        height = LATEX_LINES // max(
            (1 + len(cell.below) for _, cells in self.rows for cell in cells), default=1
        )
        pages = [
            Sheet(
                self.corner,
                self.columns[left : left + LATEX_COLUMNS],
                [(name, cells[left : left + LATEX_COLUMNS]) for name, cells in self.rows[top : top + height]],
                f"{self.caption.partition('. ')[0]}, continued." if left or top else self.caption,
            )
            for left in range(0, max(len(self.columns), 1), LATEX_COLUMNS)
            for top in range(0, max(len(self.rows), 1), height)
        ]
        return "\n\n".join(page._latex_page() for page in pages)

    def _latex_page(self) -> str:
        def main(cell: Cell) -> str:
            value = _latex_numbers(cell.value)
            marks = rf"$^{{\mathrm{{{cell.marks}}}}}$" if cell.marks else ""
            if marks and "±" not in cell.value:  # a short value stays centred over its interval
                marks = rf"\rlap{{{marks}}}"
            return (rf"\textbf{{{value}}}" if cell.is_best else value) + marks

        body: list[str] = []
        for name, cells in self._lines(main, lambda line: rf"{{\scriptsize {_latex_numbers(line)}}}"):
            if body and name is not None:
                body.append(r"\addlinespace")
            body.append(" & ".join([_latex(name or ""), *cells]) + r" \\")
        return "\n".join(
            [
                r"\begin{table}",
                r"\small\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{_latex(self.caption)}}}",
                r"\medskip",
                r"\sbox0{%",
                rf"\begin{{tabular}}{{l{'c' * len(self.columns)}}}",
                r"\toprule",
                " & ".join(_latex(name) for name in (self.corner, *self.columns)) + r" \\",
                r"\midrule",
                *body,
                r"\bottomrule",
                r"\end{tabular}}",
                _SHRINK_TO_FIT,
                r"\centerline{\usebox0}",
                r"\end{table}",
            ]
        )


def with_page_breaks(latex: str) -> str:
    tables = count(1)
    between = r"(?<=\\end\{table\})\n\n"
    return re.sub(between, lambda _: "\n\n" if next(tables) % LATEX_FLOATS else "\n\\clearpage\n\n", latex)


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))


def _latex_numbers(text: str) -> str:
    return re.sub("[-+<±]", r"$\g<0>$", text).replace("±", r"\pm") if text != "-" else "--"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", printable(text))
