"""`inspector completion`."""

import click
lazy from click.shell_completion import shell_complete


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script for tab completion.

    \b
    Example, for ~/.bashrc:
      eval "$(inspector completion bash)"
    """
    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "inspector", "_INSPECTOR_COMPLETE", f"{shell}_source")
