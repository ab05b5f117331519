"""`hushwire compare`, from start to finish."""

from rich.console import Console
from rich.table import Column, Table

from hushwire.drafts import writing
from hushwire_trainer.study.cross_validation import cross_validate
from hushwire_trainer.study.plan import Request, plan
from hushwire_trainer.study.proposal import Proposal, propose, quote, write_recipe
from hushwire_trainer.study.report import write_report
from hushwire_trainer.study.results import Result, summarise, write_results


def compare(request: Request) -> None:
    study = plan(request)
    cross_validate(study)
    results = [summarise(study, model) for model in study.models]
    probabilities = {result.model.name: result.probabilities for result in results}
    proposal = propose(probabilities, study.positive, study.groups, request.seed)
    with writing(request.out):
        write_results(results, request.label, request.out / "results.csv")
        write_recipe(proposal, request, request.out / "recipe.toml")
        write_report(study, results, proposal, request.out / "report.html")
    _print_summary(results, proposal)
    print(f"Wrote results.csv, report.html and recipe.toml in {request.out}")


def _print_summary(results: list[Result], proposal: Proposal) -> None:
    titles = "Accuracy", "Paper's", "ROC-AUC", "PR-AUC"
    table = Table("Model", *(Column(title, justify="right") for title in titles), box=None)
    for result in results:
        table.add_row(
            result.model.name,
            f"{result.means['accuracy']:.2%}",
            f"{result.published:.2%}",
            f"{result.means['roc_auc']:.4f}",
            f"{result.means['pr_auc']:.4f}",
        )
    Console().print(table)
    members = " + ".join(f"{weight:.2f} {name}" for name, weight in proposal.weights.items())
    print(f"\nProposed ensemble: {members}")
    print(f"On {proposal.rows:,} comments that did not choose it: {quote(proposal.figures)}")
