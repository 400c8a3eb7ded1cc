"""Real entry points, as another package's install leaves them."""


def register(site, group, **targets):
    """Offer each `name=target` in the entry point group to every process that has `site` on its path."""
    (info := site / f"outside_{group}-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: outside_{group}\nVersion: 1\n")
    lines = [f"{name} = {target}\n" for name, target in targets.items()]
    (info / "entry_points.txt").write_text(f"[posepick.{group}]\n" + "".join(lines))
