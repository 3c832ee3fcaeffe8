"""The architectures that `thub.load` fills with weights. Made directly, they are untrained."""

from thub.models._model import Model
from thub.models.bert import Bert, BertOutput
from thub.models.gpt2 import GPT2
from thub.models.preprocessing import ImagePreprocessing, TextPreprocessing
from thub.models.resnet import ResNet, resnet18, resnet34, resnet50, resnet101, resnet152
from thub.models.transformer import KeyValueCache
from thub.models.vit import ViT

__all__ = [
    "GPT2",
    "Bert",
    "BertOutput",
    "ImagePreprocessing",
    "KeyValueCache",
    "Model",
    "ResNet",
    "TextPreprocessing",
    "ViT",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
]
