"""What the standards call our measures and their units: LOINC, UCUM and MDC (ISO/IEEE 11073)."""

from typing import NamedTuple


class Codes(NamedTuple):
    """Each list starts with the code to write. All of them are read."""

    loinc: tuple[str, ...]
    display: str
    """The name of the first LOINC code."""
    ucum: str
    """The unit that the measure is stored in."""
    mdc: tuple[int, ...] = ()


BLOOD_PRESSURE_PANEL = "85354-9"
"""The LOINC code of a systolic and a diastolic pressure taken together."""

CODES: dict[str, Codes] = {
    "heart_rate": Codes(("8867-4",), "Heart rate", "/min", (147842,)),
    # The vital-signs profile has one code for the heart rate, however it was taken.
    "pulse_rate": Codes(
        ("8867-4", "8889-8"), "Heart rate", "/min", (149530, 149538, 149522, 149514, 149546)
    ),
    "resp_rate": Codes(("9279-1",), "Respiratory rate", "/min", (151562, 151570, 151578, 151552)),
    "spo2": Codes(("2708-6", "59408-5"), "Oxygen saturation in Arterial blood", "%", (150456,)),
    "systolic": Codes(
        ("8480-6",), "Systolic blood pressure", "mm[Hg]", (150021, 150301, 150037, 150033)
    ),
    "diastolic": Codes(
        ("8462-4",), "Diastolic blood pressure", "mm[Hg]", (150022, 150302, 150038, 150034)
    ),
    "mean_pressure": Codes(
        ("8478-0",), "Mean blood pressure", "mm[Hg]", (150023, 150303, 150039, 150035)
    ),
    "temperature": Codes(
        ("8310-5",),
        "Body temperature",
        "Cel",
        (
            150364,
            150368,
            150372,
            150380,
            150348,
            150344,
            150392,
            188420,
            188424,
            188428,
            188452,
            188496,
        ),
    ),
    "glucose": Codes(
        ("15074-8", "2339-0", "41653-7"),
        "Glucose [Moles/volume] in Blood",
        "mmol/L",
        (160184, 160188, 160020),
    ),
    "cholesterol": Codes(
        ("14647-2", "2093-3"), "Cholesterol [Moles/volume] in Serum or Plasma", "mmol/L"
    ),
}
"""By the measure's name. A measure that is not a number has none."""

MEASURE_OF_LOINC = {code: name for name in reversed(CODES) for code in CODES[name].loinc}
"""A code that two measures share is read as the first of them."""
MEASURE_OF_MDC = {code: name for name, codes in CODES.items() for code in codes.mdc}

UCUM_OF_MDC = {
    262688: "%",
    264274: "mg/dL",
    264672: "/min",
    264864: "/min",
    264928: "/min",
    265987: "kPa",
    266016: "mm[Hg]",
    266560: "[degF]",
    266866: "mmol/L",
    268192: "Cel",
}
"""`Measure.convert` knows each of these spellings."""
