import click

from evaluation.scoring.tokenisers import TOKENISERS

tokenize_option = click.option(
    "--tokenize",
    type=click.Choice(TOKENISERS, case_sensitive=False),
    help="sacrebleu's tokeniser for BLEU.  [default: the one that suits the references]",
)
