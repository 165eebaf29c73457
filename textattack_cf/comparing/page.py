"""Everything that a comparison leaves in its folder, beside the recipes' own results."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textattack_cf.comparing.comparison import Comparison
from textattack_cf.comparing.figure import figure_bytes
from textattack_cf.comparing.tables import all_tables, write_differences_csv, write_table_csv
from textattack_cf.report.page import write_page

PAGE = "report.html"


def write_report(comparison: Comparison, manifest: Mapping[str, Any], folder: Path) -> None:
    tables, picture = all_tables(comparison), figure_bytes(comparison, "png")
    markdown = "\n".join(table.as_markdown() for table in tables)
    (folder / "table.md").write_text(markdown, encoding="utf-8")
    write_table_csv(comparison, folder / "table.csv")
    write_differences_csv(comparison, folder / "differences.csv")
    (folder / "figure.png").write_bytes(picture)
    (folder / "figure.pdf").write_bytes(figure_bytes(comparison, "pdf"))
    write_page(
        "compare.html",
        folder / PAGE,
        comparison=comparison,
        tables=tables,
        picture=base64.b64encode(picture).decode(),
        rows=zip(*(method.results for method in comparison.methods), strict=True),
        manifest=manifest,
        manifest_text=json.dumps(manifest, indent=2, ensure_ascii=False),
    )
