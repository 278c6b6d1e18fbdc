import json
from pathlib import Path

from crowdchat.files import replacing
from evaluation.reports.human import Report
from evaluation.reports.plot import draw_scores
from evaluation.reports.tables import as_csv, as_latex, as_markdown


def write_report(report: Report, folder: Path) -> None:
    texts = {
        "scores.json": json.dumps(report, indent=2, ensure_ascii=False) + "\n",
        "scores.csv": as_csv(report, "systems"),
        "comparisons.csv": as_csv(report, "comparisons"),
        "scores.md": as_markdown(report),
        "scores.tex": as_latex(report),
    }
    files = {name: text.encode() for name, text in texts.items()}
    files |= {f"scores.{format}": data for format, data in draw_scores(report).items()}
    for name, data in files.items():
        with replacing(folder / name) as file:
            file.write(data)
