"""Whose data each set is, and on what terms. A bundle's manifest repeats this for each of its parts."""

CREDITS = {
    name: {"credit": credit, "terms": terms}
    for name, credit, terms in [
        ("300w", "AFW, HELEN and LFPW as annotated by iBUG (Sagonas et al.)", "Research only"),
        ("wflw", "WFLW (Wu et al.)", "Research only"),
        ("wider", "WIDER FACE (Yang et al.)", "CC BY-NC-ND"),
        ("empty", "SUN database (Xiao et al.)", "Research only"),
        ("fairface", "FairFace (Kärkkäinen and Joo)", "CC BY 4.0"),
        (
            "ferplus",
            "FER2013 (Goodfellow et al.), FER+ labels (Barsoum et al.)",
            "Images: no licence stated. Labels: MIT",
        ),
        ("genki", "MPLab GENKI-4K (UC San Diego)", "Use with acknowledgement"),
        ("pointing04", "Pointing'04 (Gourier, Hall and Crowley)", "Any purpose, with citation"),
        ("london", "Face Research Lab London Set (DeBruine and Jones)", "CC BY 4.0"),
        ("orl", "AT&T Laboratories Cambridge", "Use with credit"),
        ("heads3d", "ICT-FaceKit (USC Institute for Creative Technologies)", "MIT"),
    ]
}
