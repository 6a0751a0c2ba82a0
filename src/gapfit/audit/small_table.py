"""A small frame that pydantic can store, as a list for each column."""

from typing import Annotated

import pandas as pd
from pydantic import PlainSerializer, PlainValidator

Table = Annotated[pd.DataFrame, PlainValidator(pd.DataFrame), PlainSerializer(lambda table: table.to_dict("list"))]
