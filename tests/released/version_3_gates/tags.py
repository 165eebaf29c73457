"""A multi-label classifier. These files record its digest, so it must not change."""


def model(texts):
    return [{"praise": 0.9 if "great" in t else 0.2, "app": 0.9 if "tablet" in t else 0.2} for t in texts]
