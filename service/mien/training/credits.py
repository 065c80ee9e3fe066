"""Whose data each set is, and on what terms. A bundle's manifest repeats this for each of its parts."""

from mien.training.settings import Plan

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
        (Plan.shape_teacher, "DINOv2 (Oquab et al., Meta)", "Apache 2.0"),
        (Plan.trait_teacher, "SigLIP (Zhai et al., Google)", "Apache 2.0"),
    ]
}


def credit(source: str, plan: Plan) -> dict[str, str]:
    """Of a set by its name, or of the pretrained network that a teacher starts from."""
    name = {"shape teacher": plan.shape_teacher, "trait teacher": plan.trait_teacher}.get(source, source)
    return CREDITS.get(name, {"credit": name, "terms": "Unknown"})
