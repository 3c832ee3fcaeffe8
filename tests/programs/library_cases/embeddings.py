"""sentence-transformers with real weights."""

import sentence_transformers as st
import torch
from sentence_transformers import util
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
QUESTIONS = ["How do I bake bread?", "Where do penguins live?", "What moves the tides?"]
ANSWERS = ["Knead the dough and heat the oven.", "Mostly in Antarctica.", "The pull of the moon."]


def search():
    model = st.SentenceTransformer(MODEL, device="cpu")
    questions = model.encode(QUESTIONS, convert_to_tensor=True)
    answers = model.encode(ANSWERS, batch_size=2)
    return (
        answers,
        model.similarity(questions, answers),
        util.semantic_search(questions, answers, top_k=1),
        util.community_detection(questions, threshold=0.0, min_community_size=1),
    )


def fine_tuning():
    model = st.SentenceTransformer(MODEL, device="cpu").train()
    objective = MultipleNegativesRankingLoss(model, scale=2.0)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    loss = objective([model.preprocess(QUESTIONS), model.preprocess(ANSWERS)], None)
    loss.backward()
    optimizer.step()
    model.save("saved")
    return loss, st.SentenceTransformer("saved", device="cpu").encode(QUESTIONS)


def reranking():
    model = st.CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", device="cpu")
    return model.rank(QUESTIONS[1], ANSWERS)
