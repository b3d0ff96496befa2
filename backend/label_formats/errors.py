"""The error for a table that an option of the reader would disambiguate."""

from dataclasses import astuple

from ..errors import Hint, UserError

# For each field of TableOptions, how to set it in each interface.
OPTION_HINTS = {
    "column": Hint("pick the scores with --column NAME", "pick the Score columns", "pick the scores with column="),
    "video_column": Hint("pick it with --video-column NAME", "pick the Video column", "pick it with video_column="),
    "question": Hint("pick one with --question NAME", "type one under Question", "pick one with question="),
    "scale": Hint(
        "correct the cell, or pass --scale LOW HIGH",
        "correct the cell, or type the Scale",
        "correct the cell, or pass scale=(low, high)",
    ),
    "rater_columns": Hint(
        "pass --rater-columns if each column is one rater's",
        'set Layout to "A column for each rater"',
        "pass rater_columns=True if each column is one rater's",
    ),
    "rater_rows": Hint(
        "pass --rater-rows if each row is one rater's",
        'set Layout to "A row for each rater"',
        "pass rater_rows=True if each row is one rater's",
    ),
    "tags_only": Hint("import them with --tags-only", 'set Layout to "Tags only"', "import them with tags_only=True"),
    "lower_is_better": Hint(
        "pass --lower-is-better or --higher-is-better", "choose the Direction", "pass lower_is_better=True or False"
    ),
}


class AmbiguousTableError(UserError):
    """The table has several interpretations, and any of the options in `option_names` selects one."""

    def __init__(self, message: str, *option_names: str) -> None:
        remedies = [astuple(OPTION_HINTS[name]) for name in option_names]
        sentences = (", or ".join(texts) for texts in zip(*remedies, strict=True))
        super().__init__(message, hint=Hint(*(f"{text[0].upper()}{text[1:]}." for text in sentences)))
