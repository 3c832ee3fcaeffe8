# A whole optimizer step in one call. Item i of each list belongs to parameter i. Complex tensors
# are updated as pairs of reals, and halves in float32.

- op: >-
    sgd_step_(Tensor(a!)[] params, Tensor[] grads, Tensor(b!)[] momentum_buffers, int[] fresh,
    float lr, float momentum, float dampening, float weight_decay, bool nesterov, bool maximize) -> ()
  doc: |
    One step of `tnn.optim.SGD`. Without momentum, `momentum_buffers` is empty. `fresh` lists the
    positions of the buffers that take their first value from this step's gradient.

    >>> p = tcore.ones(2)
    >>> tcore.ops.sgd_step_([p], [tcore.ones(2)], [], [], 0.25, 0.0, 0.0, 0.0, False, False)
    >>> p
    tensor([0.7500, 0.7500])
  kernel: sgd_step

- op: >-
    adam_step_(Tensor(a!)[] params, Tensor[] grads, Tensor(b!)[] exp_avgs, Tensor(c!)[] exp_avg_sqs,
    Tensor(d!)[] max_exp_avg_sqs, Tensor(e!)[] steps, float lr, float beta1, float beta2, float eps,
    float weight_decay, bool decoupled, bool maximize) -> ()
  doc: |
    One step of `tnn.optim.Adam`, which also adds 1 to each of `steps`. Without AMSGrad,
    `max_exp_avg_sqs` is empty.

    >>> p, m, v, step = tcore.ones(1), tcore.zeros(1), tcore.zeros(1), tcore.zeros(())
    >>> options = (0.25, 0.9, 0.999, 1e-8, 0.0, False, False)
    >>> tcore.ops.adam_step_([p], [tcore.ones(1)], [m], [v], [], [step], *options)
    >>> p, step
    (tensor([0.7500]), tensor(1.))
  kernel: adam_step
