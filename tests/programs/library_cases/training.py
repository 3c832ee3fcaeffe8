"""transformers' Trainer, accelerate and peft."""

from functools import partial

import accelerate
import peft
import torch
import transformers as hf
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from library_cases import tiny

TRAINER_OPTIONS = {
    "plain": {},
    "accumulating": {"gradient_accumulation_steps": 2, "gradient_checkpointing": True},
    "adafactor": {"optim": "adafactor", "lr_scheduler_type": "cosine", "warmup_steps": 1},
    "noisy": {"neftune_noise_alpha": 5.0, "label_smoothing_factor": 0.1, "weight_decay": 0.1},
    "workers": {"dataloader_num_workers": 1, "optim": "adamw_torch"},
}
TARGETS = {"target_modules": ["q_proj", "v_proj"]}
ADAPTERS = {
    "lora": partial(peft.LoraConfig, r=4, lora_dropout=0.1, **TARGETS),
    "dora": partial(peft.LoraConfig, r=4, use_dora=True, **TARGETS),
    "pissa": partial(peft.LoraConfig, r=4, init_lora_weights="pissa", **TARGETS),
    "embedding": partial(peft.LoraConfig, r=4, target_modules=["embed_tokens"]),
    "ia3": peft.IA3Config,
    "loha": partial(peft.LoHaConfig, r=4, **TARGETS),
    "lokr": partial(peft.LoKrConfig, r=4, **TARGETS),
    "oft": partial(peft.OFTConfig, oft_block_size=4, **TARGETS),
    "vera": partial(peft.VeraConfig, r=4, **TARGETS),
    "fourier": partial(peft.FourierFTConfig, n_frequency=20, **TARGETS),
    "prefix": partial(peft.PrefixTuningConfig, num_virtual_tokens=3),
    "prompt": partial(peft.PromptTuningConfig, num_virtual_tokens=3),
}


def _language_model(kind="gpt2"):
    return hf.AutoModelForCausalLM.from_config(tiny.config(kind))


def _texts():
    rows = torch.randint(3, tiny.VOCABULARY, (16, tiny.LENGTH)).tolist()
    return [{"input_ids": row, "labels": row} for row in rows]


def _arguments(kind=hf.TrainingArguments, **options):
    quiet = {"use_cpu": True, "report_to": [], "disable_tqdm": True, "logging_steps": 1}
    sizes = {"per_device_train_batch_size": 4, "max_steps": 4, "learning_rate": 1e-2}
    return kind("run", save_steps=2, **quiet, **sizes, **options)


def _logged(trainer, key):
    return [entry[key] for entry in trainer.state.log_history if key in entry]


def _train_and_resume(options):
    data, results = _texts(), []
    for checkpoint in (None, "run/checkpoint-2"):
        trainer = hf.Trainer(_language_model(), _arguments(**options), train_dataset=data)
        trainer.train(resume_from_checkpoint=checkpoint)
        results += [_logged(trainer, "loss"), _logged(trainer, "grad_norm")]
    return results


def trainer_in_bfloat16():
    trainer = hf.Trainer(_language_model(), _arguments(bf16=True), train_dataset=_texts())
    return trainer.train().training_loss


def trainer_that_evaluates_by_generating():
    arguments = _arguments(
        hf.Seq2SeqTrainingArguments,
        eval_strategy="steps",
        eval_steps=2,
        load_best_model_at_end=True,
        predict_with_generate=True,
        generation_max_length=6,
    )
    data = _texts()
    trainer = hf.Seq2SeqTrainer(
        hf.AutoModelForSeq2SeqLM.from_config(tiny.config("t5")),
        arguments,
        train_dataset=data,
        eval_dataset=data[:4],
        compute_metrics=lambda output: {"total": int(output.predictions.sum())},
    )
    trainer.train()
    return _logged(trainer, "eval_loss"), trainer.predict(data[:3]).predictions


def accelerated_loop():
    accelerate.state.AcceleratorState._reset_state(True)  # earlier cases have set it
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
    model = nn.Sequential(nn.Linear(5, 8), nn.BatchNorm1d(8), nn.Dropout(0.1), nn.Linear(8, 1))
    optimizer = torch.optim.AdamW(model.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.05, total_steps=20)
    loader = DataLoader(TensorDataset(torch.randn(32, 5), torch.randn(32, 1)), 8, shuffle=True)
    model, optimizer, loader, schedule = accelerator.prepare(model, optimizer, loader, schedule)

    def epoch():
        for x, y in loader:
            with accelerator.accumulate(model):
                loss = nn.functional.mse_loss(model(x), y)
                accelerator.backward(loss)
                accelerator.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            yield accelerator.gather_for_metrics(loss.detach()).item()

    first = list(epoch())
    accelerator.save_state("state")
    second = list(epoch())
    accelerator.load_state("state")
    return first, second, list(epoch())


def weights_offloaded_to_disk():
    model = _language_model("llama")
    model.save_pretrained("saved")
    with accelerate.init_empty_weights():
        empty = _language_model("llama")
    places = {"model": "disk", "lm_head": "cpu"}
    loaded = accelerate.load_checkpoint_and_dispatch(empty, "saved", places, offload_folder="disk")
    return loaded(**tiny.inputs(model)).logits[:, 3:]


def batch_size_finder():
    @accelerate.find_executable_batch_size(starting_batch_size=8)
    def attempt(batch_size):
        return batch_size, torch.empty(2**50 if batch_size > 4 else 1).numel()

    return attempt()


def _adapt(make_config):
    base = _language_model("llama")
    base.save_pretrained("base")
    model = peft.get_peft_model(base, make_config(task_type="CAUSAL_LM")).train()
    optimizer = torch.optim.SGD([p for p in model.parameters() if p.requires_grad], 0.5)
    ids = torch.randint(3, tiny.VOCABULARY, (2, tiny.LENGTH))
    losses = []
    for _ in range(3):
        optimizer.zero_grad()
        loss = model(input_ids=ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    model.save_pretrained("adapter")
    loaded = peft.PeftModel.from_pretrained(type(base).from_pretrained("base"), "adapter")
    if not loaded.active_peft_config.is_prompt_learning:
        loaded = loaded.merge_and_unload()
    return losses, loaded(input_ids=ids).logits


FAMILIES = {
    **{f"trainer-{name}": partial(_train_and_resume, o) for name, o in TRAINER_OPTIONS.items()},
    **{f"peft-{name}": partial(_adapt, config) for name, config in ADAPTERS.items()},
}
