"""`inspector demo`."""

import sys

import click

from inspector.cli import options
lazy from inspector.cli.serving import Serving, run_demo


@click.command()
@options.output(help="Keep the session in this file.")
@click.option("--headless", is_flag=True, help="No app: print the loop and its findings.")
def demo(output: str | None, headless: bool) -> None:
    """Watch a scripted loop with faults go through the real recorder.

    It needs no key and no network.

    \b
    Examples:
      inspector demo
      inspector demo --headless -o demo.session
    """
    sys.exit(run_demo(Serving(output=output, headless=headless)))
