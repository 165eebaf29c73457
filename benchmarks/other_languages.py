"""fluent-flip on model-written German and Spanish reviews.

    python benchmarks/other_languages.py [recipe^option=value ...]

The classifier is a multilingual model of one to five stars, cut down to two classes.
"""

from __future__ import annotations

import json
import sys

import torch
from recipe_run import measure
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from textattack_cf import explain_all
from textattack_cf.text.english import is_english

STARS = "nlptown/bert-base-multilingual-uncased-sentiment"
TEXTS = {
    "German": """
Der Film war langweilig.
Das Essen war hervorragend und der Service freundlich.
Die Lieferung kam viel zu spät.
Ich bin mit dem Kauf sehr zufrieden.
Der Akku hält leider nur zwei Stunden.
Ein wunderbares Buch für lange Abende.
Das Zimmer war schmutzig und laut.
Die Kamera macht auch nachts gute Bilder.
Ich würde dieses Hotel nicht empfehlen.
Die Schauspieler sind großartig.
Nach einer Woche war der Reißverschluss kaputt.
Der Aufbau ging schnell und einfach.
Die Qualität ist für diesen Preis enttäuschend.
Meine Kinder lieben dieses Spiel.
Der Kundendienst hat mir überhaupt nicht geholfen.
""",
    "Spanish": """
La película es muy aburrida.
La comida estaba deliciosa y el camarero fue amable.
El paquete llegó tarde y roto.
Estoy muy contenta con la compra.
La batería dura muy poco.
Un libro precioso que recomiendo a todos.
La habitación estaba sucia cuando llegamos.
El sonido es excelente para su tamaño.
No volvería a comprar en esta tienda.
Los actores hacen un trabajo magnífico.
Dejó de funcionar a los tres días.
Es fácil de montar y parece resistente.
La calidad de la tela es mala.
A mis hijos les encanta este juego.
El servicio de atención al cliente es pésimo.
""",
}


def two_classes() -> tuple[torch.nn.Module, object]:
    model = AutoModelForSequenceClassification.from_pretrained(STARS).eval()
    stars = torch.tensor([[0.5, 0.5, 0, 0, 0], [0, 0, 0, 0.5, 0.5]])
    for weight in model.classifier.parameters():
        weight.data = stars @ weight.data
    model.config.id2label = {0: "negative", 1: "positive"}
    model.num_labels = model.classifier.out_features = 2
    return model, AutoTokenizer.from_pretrained(STARS)


def main() -> None:
    model = two_classes()
    for recipe in sys.argv[1:] or ["fluent-flip"]:
        for language, lines in TEXTS.items():
            texts = lines.strip().splitlines()
            results = list(explain_all(texts, model, recipe=recipe))
            print(*results, sep="\n")
            missed = sum(map(is_english, texts))
            figures = {"recipe": recipe, "language": language, "taken_for_english": missed}
            print(json.dumps(figures | measure(results)), flush=True)


if __name__ == "__main__":
    main()
