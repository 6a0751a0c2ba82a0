"""One model, fitted on every row of an audited cohort."""

from typing import Any

from gapfit.api.inputs import audit_data
from gapfit.audit import Audit, OpenQuestions
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError
from gapfit.model import RiskModel


def fit(data: Any, outcome: Any, *, strategy: Any, learner: Any, seed: int = 0, **options: Any) -> RiskModel:
    """Audit a cohort as `compare` does, with its options, and fit one strategy and learner on all of it."""
    audit = audit_data(data, {"outcome": outcome, **options})
    if audit.questions:
        raise OpenQuestions(audit)
    audit.log()
    return fit_audited(RiskModel(strategy, learner, random_state=seed), audit)


def fit_audited(model: RiskModel, audit: Audit) -> RiskModel:
    """Fit `model`, which then reads new patients with the cohort's own outcome, missing codes and ID columns."""
    if audit.labels is None:
        raise InputError("A model needs an outcome. Name its column with --outcome.")
    missing = {name: codes for name, codes in audit.options.missing.items() if name in audit.predictors}
    timed = isinstance(audit.outcome, TimeToEvent)
    model.set_params(event=None if timed else audit.options.event or None, missing=missing, id_columns=audit.id_columns)
    return model.fit(audit.predictors, audit.outcome if timed else audit.labels, audit.groups)
