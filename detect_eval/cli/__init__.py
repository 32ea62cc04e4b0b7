"""The detect-eval command. It imports nothing before it has taken over Ctrl-C."""


def main(arguments: list[str] | None = None) -> None:
    """Without arguments, it takes those of the process, which it then treats as its own."""
    from detect_eval.cli import process

    if arguments is None:
        process.take_over()
    from detect_eval.cli.group import run

    run(arguments)
