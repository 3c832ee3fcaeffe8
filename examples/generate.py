"""Continue a text with GPT-2. Needs the tokenizers package.

python examples/generate.py "The meaning of life is"
"""

import argparse

from tokenizers import Tokenizer

import tcore
import thub


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt")
    parser.add_argument("--repo", default="distilbert/distilgpt2")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    parser.add_argument("--temperature", type=float, default=0.8, help="0 takes the likeliest")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    model = thub.load(args.repo, "gpt2")
    tokenizer = Tokenizer.from_file(thub.download_file(args.repo, "tokenizer.json"))
    prompt = tokenizer.encode(args.prompt).ids or [model.preprocessing.bos_token_id]
    tcore.manual_seed(args.seed)
    ids = model.generate(
        tcore.tensor([prompt]), args.tokens, temperature=args.temperature, top_k=50
    )
    print(tokenizer.decode(ids[0].tolist()))


if __name__ == "__main__":
    main()
