"""Models of other kinds than those in models.py and advised_models.py.

Neither the simulator nor the bounds without counters were fitted to them. With `--fix`, one follows
its report's first advice.
"""

import functools

import torch
import torch.nn.functional as F
import torchaudio
import torchvision
import transformers
from models import Models, Step, classifier, main, serving, training


def translation(fix: bool = False) -> Step:
    """Trains a T5 of the small size."""
    config = transformers.T5Config(decoder_start_token_id=0, use_cache=False)
    model = transformers.T5ForConditionalGeneration(config).train()
    source, target = torch.randint(config.vocab_size, (2, 64, 256))
    call = torch.compile(model) if fix else model
    return training(model, lambda: call(source, labels=target).loss, torch.bfloat16)


def image_search() -> Step:
    """Embeds images with CLIP's vision tower, in float16."""
    model = transformers.CLIPVisionModel(transformers.CLIPVisionConfig(patch_size=16))
    model.half().eval().requires_grad_(False)
    images = torch.randn(256, 3, 224, 224).half()
    return lambda: model(images)


def waveform(fix: bool = False) -> Step:
    """Trains wav2vec 2.0 to label the frames of raw sound."""
    model = torchaudio.models.wav2vec2_base(encoder_layer_drop=0, aux_num_out=32)
    sound, labels = torch.randn(16, 160_000), torch.randint(32, (16, 499))
    call = torch.compile(model) if fix else model
    return training(model, lambda: F.cross_entropy(call(sound)[0].mT, labels), torch.bfloat16)


def optical_flow(fix: bool = False) -> Step:
    """Estimates the motion between pairs of frames with RAFT."""
    model = torchvision.models.optical_flow.raft_large().eval().requires_grad_(False)
    first, second = torch.rand(2, 8, 3, 384, 512)
    call = torch.compile(model) if fix else model
    return lambda: call(first, second, num_flow_updates=6)


def reranking() -> Step:
    """Scores long texts with a few layers of Qwen2."""
    sizes = {"hidden_size": 3584, "intermediate_size": 18944, "num_hidden_layers": 3}
    heads = {"num_attention_heads": 28, "num_key_value_heads": 4}
    config = transformers.Qwen2Config(**sizes, **heads, use_cache=False)
    model = transformers.AutoModel.from_config(config, dtype=torch.bfloat16)
    model.eval().requires_grad_(False)
    tokens = torch.randint(config.vocab_size, (4, 2048))
    return lambda: model(tokens)


def mobilenet(fix: bool = False) -> Step:
    return classifier("mobilenet_v3_large", 256, torch.bfloat16, last=True, compiled=fix)


FIXABLE = (translation, waveform, optical_flow, mobilenet)
FIXED: Models = {model.__name__: functools.partial(model, True) for model in FIXABLE}
MODELS: Models = {model.__name__: model for model in (*FIXABLE, image_search, reranking)}
MODELS |= {
    "densenet": lambda: classifier("densenet121", 64, None, last=False),
    "maxvit": lambda: serving("maxvit_t", 128, torch.float16),
}

if __name__ == "__main__":
    main(__doc__, MODELS, FIXED)
