"""The scores of other metrics, such as VMAF."""

import pandas as pd
from sqlalchemy.orm import Session

from ...db import labels, reference_scores


def load_metric_scores(session: Session) -> pd.DataFrame:
    """Return the columns metric, higher_is_better, id and value. Of a video's values for a metric, the last counts."""
    rows = [*labels.list_model_scores(session), *reference_scores.list_metric_scores(session)]
    return pd.DataFrame(rows, columns=["metric", "higher_is_better", "id", "value"])
