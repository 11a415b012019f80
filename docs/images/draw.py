"""Draws the pictures in this folder. Run examples/credit/build.py first. Needs poppler's pdftoppm."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

import reportgen
from reportgen.results.record import FeatureInfo
from reportgen.results.words import Words

HERE = Path(__file__).parent
BUILD = HERE.parents[1] / "examples/credit/build"
CHINESE_CARD = {
    "owner": "零售信贷风险部",
    "intended_use": "对贷款申请排序，供人工审核。高于阈值的申请转交审批人员。",
    "out_of_scope": "- 未经人工审核即拒绝申请。\n- 企业贷款和住房贷款。",
}
CHINESE_WORDS = Words(row="申请", positive="违约", negative="正常还款", flagged="转人工", cleared="通过")
CHINESE_LABELS = {
    "Seniority": "工龄", "Home": "住房", "Time": "贷款期限", "Age": "年龄", "Marital": "婚姻状况",
    "Records": "不良记录", "Job": "工作类型", "Expenses": "支出", "Income": "收入", "Assets": "资产",
    "Debt": "负债", "Amount": "贷款金额", "Price": "商品价格",
}  # fmt: skip


def pages(report, template, width, last=1, **settings):
    with TemporaryDirectory() as folder:
        pdf = report.save(folder, "pdf", template=template, **settings)[0]
        size = "-scale-to-x", str(width), "-scale-to-y", "-1"
        subprocess.run(["pdftoppm", "-png", "-l", str(last), *size, pdf, f"{folder}/page"], check=True)
        return [Image.open(path).convert("RGB") for path in sorted(Path(folder).glob("page*"))]


def gated():
    """The credit model's report under three gates, of which one fails."""
    gates = [
        {"metric": "roc_auc", "min": 0.75},
        {"metric": "recall", "by": "Job", "min": 0.6},
        {"findings": "critical"},
    ]
    files = BUILD / "model.joblib", BUILD / "test.csv"
    settings = {"title": "Consumer credit default model", "suite": ["performance"], "gates": gates}
    return reportgen.run(*files, "Status", positive_class="bad", threshold=0.35, **settings)


def save(name, pictures):
    """Three to a row, in few colours."""
    framed = [ImageOps.expand(picture, 4, "#d9dee5") for picture in pictures]
    width, height = framed[0].size
    sheet = Image.new("RGB", (width * min(len(framed), 3), height * -(-len(framed) // 3)), "white")
    for place, picture in enumerate(framed):
        sheet.paste(picture, (place % 3 * width, place // 3 * height))
    sheet.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(HERE / name, optimize=True)


if __name__ == "__main__":
    credit = reportgen.load(BUILD / "report")
    save("page-one.png", pages(credit, "model_card", 1000))
    save("documents.png", [pages(credit, name, 600)[0] for name in ("eu_annex_iv", "validation", "summary")])
    slides = pages(credit, "review", 600, last=20)
    save("slides.png", [slides[0], *slides[3:6], slides[-3], slides[-1]])
    save("gates.png", pages(gated(), "review", 900, last=4)[2:])
    features = {name: FeatureInfo(label=label) for name, label in CHINESE_LABELS.items()}
    changes = {"title": "消费信贷违约模型", "card": CHINESE_CARD, "words": CHINESE_WORDS, "features": features}
    chinese = credit.model_copy(update=changes)
    save(
        "chinese.png", [pages(chinese, name, 600, language="zh")[0] for name in ("model_card", "validation", "summary")]
    )
