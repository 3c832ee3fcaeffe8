"""Say what is in a picture, with a pretrained model. Needs Pillow.

python examples/classify.py cat.jpg
python examples/classify.py cat.jpg --repo google/vit-base-patch16-224 --model vit
"""

import argparse

import tcore
import thub


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("image")
    parser.add_argument("--repo", default="timm/resnet18.a1_in1k")
    parser.add_argument("--model", default="resnet", choices=["resnet", "vit"])
    parser.add_argument("--source", default="huggingface", choices=["huggingface", "local"])
    args = parser.parse_args()

    model = thub.load(args.repo, args.model, source=args.source)
    with tcore.no_grad():
        probabilities = model(model.preprocessing(args.image)[None])[0].softmax(0)
    best = probabilities.topk(min(5, len(probabilities)))
    for probability, index in zip(best.values.tolist(), best.indices.tolist(), strict=True):
        print(f"{probability:6.1%}  {model.labels[index] if model.labels else index}")


if __name__ == "__main__":
    main()
