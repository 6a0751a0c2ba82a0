"""One model, fitted on every row of an audited cohort."""

from dataclasses import replace
from typing import Any

from gapfit.api.inputs import locate
from gapfit.audit import Audit, OpenQuestions
from gapfit.data.labels import codes_of, with_codes
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError
from gapfit.model import RiskModel
from gapfit.threads import one_blas_thread


@one_blas_thread()
def fit(data: Any, outcome: Any, *, strategy: Any, learner: Any, seed: int = 0, **options: Any) -> RiskModel:
    """Audit a cohort as `compare` does, with its options, and fit one strategy and learner on all of it."""
    audit = locate(data).audit({"outcome": outcome, **options})
    if audit.questions:
        raise OpenQuestions(audit)
    audit.log()
    return fit_audited(RiskModel(strategy, learner, random_state=seed), audit)


def fit_audited(model: RiskModel, audit: Audit) -> RiskModel:
    """Fit `model`, which then reads new patients with the cohort's own outcome, missing codes and ID columns."""
    if audit.labels is None:
        raise InputError("A model needs an outcome. Name its column with --outcome.")
    declared = audit.options.missing.items()
    missing = {name: with_codes(audit.predictors[name], codes) for name, codes in declared if name in audit.predictors}
    timed = isinstance(audit.outcome, TimeToEvent)
    event = audit.event_labels if codes_of(audit.labels) else audit.options.event
    model.set_params(event=None if timed else event or None, missing=missing, id_columns=audit.id_columns)
    model.fit(audit.predictors, audit.outcome if timed else audit.labels, audit.groups)
    own = {str(name): codes for name, codes in declared if name in (audit.options.outcome, audit.options.time)}
    model.recorded_ = model.recorded_ and replace(model.recorded_, missing=own)
    return model
