from hushwire_trainer.study.cross_validation import cross_validate
from hushwire_trainer.study.plan import Request, plan


def compare(request: Request) -> None:
    cross_validate(plan(request))
