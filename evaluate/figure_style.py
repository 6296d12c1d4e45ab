"""The colours and type that all of tarstop's figures share."""

# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
RED, PURPLE, SKY = "#D55E00", "#CC79A7", "#56B4E9"
INK, GREY = "#1d2733", "#9aa5b1"

CONFIG = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 12,
        "labelLimit": 220,
        "titleFontSize": 13,
        "titleFontWeight": "normal",
        "gridColor": "#e9edf1",
    },
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "labelLimit": 220, "symbolOpacity": 1},
    "title": {"anchor": "start", "fontSize": 15, "subtitleFontSize": 12, "limit": 900},
}
