import json

from qcore.cli.options import Json
from qcore.cli.output import print_rows
from qcore.progress import working


def command(as_json: Json = False) -> None:
    """List each device, its capabilities, and why one cannot load."""
    from qcore import registry

    with working("Loading the plugins"):
        survey = registry.survey()
    if as_json:
        records = [
            {
                "name": status.name,
                "summary": status.summary,
                "plugin": status.plugin,
                "available": status.problem is None,
                "capabilities": status.capabilities and status.capabilities.as_dict(),
                "problem": status.problem,
            }
            for status in survey
        ]
        print(json.dumps(records, indent=2))
        return
    rows = []
    for status in survey:
        able = status.capabilities.summary() if status.capabilities else ""
        detail = f"Unavailable: {status.problem}" if status.problem else able
        rows.append((status.name, f"{status.summary}\n{detail}".strip()))
    print_rows(rows)
