# Random numbers. For a seed, each op gives PyTorch's values and leaves the generator as PyTorch
# does. A draw does not depend on the values that it replaces, so its gradient is zero.

- op: uniform_(Tensor(a!) input, float from=0, float to=1, *, Generator? generator=None) -> Tensor(a!)
  doc: |
    Fills the tensor with numbers drawn uniformly from `from` up to, but not including, `to`.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.empty(2).uniform_(-1, 1)
    tensor([-0.0075,  0.5364])
  variants: [method]
  kernel: uniform
  vjp: {input: zeros_like(grad)}

- op: normal_(Tensor(a!) input, float mean=0, float std=1, *, Generator? generator=None) -> Tensor(a!)
  doc: |
    Fills the tensor with draws from a normal distribution.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.empty(2).normal_(5, 0.1)
    tensor([5.1541, 4.9707])
  variants: [method]
  kernel: normal
  vjp: {input: zeros_like(grad)}

- op: exponential_(Tensor(a!) input, float lambd=1, *, Generator? generator=None) -> Tensor(a!)
  doc: |
    Fills the tensor with draws from the exponential distribution whose mean is 1 / `lambd`.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.empty(2).exponential_()
    tensor([3.5083, 1.2304])
  variants: [method]
  kernel: exponential
  vjp: {input: zeros_like(grad)}

- op: random_.from(Tensor(a!) input, int from, int? to, *, Generator? generator=None) -> Tensor(a!)
  doc: |
    Fills the tensor with integers drawn uniformly from `from` (by default 0) up to, but not
    including, `to`. With no `to`, they run as far as the dtype holds every integer.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.empty(4).random_(1, 7)
    tensor([3., 4., 6., 1.])
  variants: [method]
  kernel: random_between
  vjp: {input: zeros_like(grad)}

- op: random_.to(Tensor(a!) input, int to, *, Generator? generator=None) -> Tensor(a!)
  variants: [method]
  composite: ops.random_(input, 0, to, generator=generator)

- op: random_(Tensor(a!) input, *, Generator? generator=None) -> Tensor(a!)
  variants: [method]
  kernel: random_any
  vjp: {input: zeros_like(grad)}

- op: bernoulli_.Tensor(Tensor(a!) input, Tensor p, *, Generator? generator=None) -> Tensor(a!)
  doc: |
    Sets each element to 1 with probability `p`, and otherwise to 0.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.empty(4).bernoulli_(0.5)
    tensor([0., 0., 1., 0.])
  variants: [method]
  kernel: bernoulli_each
  vjp: {input: zeros_like(grad), p: zeros_like(p)}

- op: bernoulli_.float(Tensor(a!) input, float p=0.5, *, Generator? generator=None) -> Tensor(a!)
  variants: [method]
  kernel: bernoulli
  vjp: {input: zeros_like(grad)}

- op: bernoulli(Tensor input, *, Generator? generator=None) -> Tensor
  doc: |
    Ones and zeros in the shape of `input`, which holds the probability of each 1 unless `p` is given.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.bernoulli(tcore.tensor([0.0, 0.5, 1.0]))
    tensor([0., 0., 1.])
  variants: [function, method, out]
  composite: ops.bernoulli_(ops.empty_like(input, memory_format=tcore.contiguous_format), input, generator=generator)

- op: bernoulli.p(Tensor input, float p, *, Generator? generator=None) -> Tensor
  variants: [function, method]
  composite: ops.bernoulli_(ops.empty_like(input, memory_format=tcore.contiguous_format), p, generator=generator)

- op: rand(int[] size, *, Generator? generator=None, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    Numbers drawn uniformly from [0, 1).

    >>> _ = tcore.manual_seed(0)
    >>> tcore.rand(2)
    tensor([0.4963, 0.7682])
  variants: [function, out]
  factory: true
  composite: ops.uniform_(ops.empty(size, dtype=dtype, device=device), generator=generator)

- op: rand_like(Tensor input, *, Generator? generator=None, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    `empty_like`, filled as by `rand`.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.rand_like(tcore.ones(2))
    tensor([0.4963, 0.7682])
  variants: [function]
  factory: true
  composite: ops.uniform_(ops.empty_like(input, dtype=dtype, device=device, memory_format=memory_format), generator=generator)

- op: randn(int[] size, *, Generator? generator=None, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    Draws from the normal distribution with mean 0 and variance 1.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.randn(2)
    tensor([ 1.5410, -0.2934])
  variants: [function, out]
  factory: true
  composite: ops.normal_(ops.empty(size, dtype=dtype, device=device), generator=generator)

- op: randn_like(Tensor input, *, Generator? generator=None, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    `empty_like`, filled as by `randn`.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.randn_like(tcore.ones(2))
    tensor([ 1.5410, -0.2934])
  variants: [function]
  factory: true
  composite: ops.normal_(ops.empty_like(input, dtype=dtype, device=device, memory_format=memory_format), generator=generator)

- op: randint(int high, int[] size, *, Generator? generator=None, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    Integers drawn uniformly from `low` (by default 0) up to, but not including, `high`.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.randint(1, 7, (4,))
    tensor([3, 4, 6, 1])
  variants: [function, out]
  factory: true
  composite: ops.randint.low(0, high, size, generator=generator, dtype=dtype, device=device)

- op: randint.low(int low, int high, int[] size, *, Generator? generator=None, Dtype? dtype=None, Device? device=None) -> Tensor
  variants: [function, out]
  factory: true
  composite: ops.random_(ops.empty(size, dtype=dtype or tcore.int64, device=device), low, high, generator=generator)

- op: randint_like(Tensor input, int high, *, Generator? generator=None, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  doc: |
    `empty_like`, filled as by `randint`.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.randint_like(tcore.ones(4), 10)
    tensor([4., 9., 3., 0.])
  variants: [function]
  factory: true
  composite: ops.random_(ops.empty_like(input, dtype=dtype, device=device, memory_format=memory_format), 0, high, generator=generator)

- op: randint_like.low_dtype(Tensor input, int low, int high, *, Generator? generator=None, Dtype? dtype=None, Device? device=None, MemoryFormat? memory_format=None) -> Tensor
  variants: [function]
  factory: true
  composite: ops.random_(ops.empty_like(input, dtype=dtype, device=device, memory_format=memory_format), low, high, generator=generator)

- op: randperm(int n, *, Generator? generator=None, Dtype? dtype=None, Device? device=None) -> Tensor
  doc: |
    The integers from 0 to `n` - 1 in a random order.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.randperm(5)
    tensor([4, 0, 1, 3, 2])
  variants: [function, out]
  factory: true
  kernel: randperm

- op: normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor
  doc: |
    Draws from normal distributions. `mean` and `std` broadcast; if both are numbers, `size` gives
    the shape. The gradient is zero: to train through a draw, write `mean + std * randn_like(std)`.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.normal(tcore.tensor([0.0, 10.0]), 0.1)
    tensor([0.1541, 9.9707])
  variants: [function, out]
  composite: random.normal_of_tensors

- op: normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor
  variants: [function, out]
  composite: random.normal_around

- op: normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor
  variants: [function, out]
  composite: random.normal_of_tensors

- op: normal.float_float(float mean, float std, int[] size, *, Generator? generator=None, Dtype? dtype=None, Device? device=None) -> Tensor
  variants: [function, out]
  factory: true
  composite: ops.normal_(ops.empty(size, dtype=dtype, device=device), mean, std, generator=generator)

- op: multinomial(Tensor input, int num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor
  doc: |
    Draws `num_samples` indices from each row of weights, which need not sum to 1.

    >>> _ = tcore.manual_seed(0)
    >>> tcore.multinomial(tcore.tensor([0.0, 1.0, 3.0]), 5, replacement=True)
    tensor([2, 2, 2, 2, 2])
  variants: [function, method, out]
  kernel: multinomial
  differentiable: false

- op: cauchy_(Tensor(a!) input, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor(a!)
  doc: |
    Fills the tensor with draws from the Cauchy distribution, half of which lie within `sigma` of
    `median`.

    >>> tcore.empty(3).cauchy_().shape
    tcore.Size([3])
  variants: [method]
  composite: random.cauchy

- op: geometric_(Tensor(a!) input, float p, *, Generator? generator=None) -> Tensor(a!)
  doc: |
    Fills the tensor with the number of trials up to the first success, each with chance `p`.

    >>> bool((tcore.empty(9).geometric_(0.5) >= 1).all())
    True
  variants: [method]
  composite: random.geometric

- op: log_normal_(Tensor(a!) input, float mean=1, float std=2, *, Generator? generator=None) -> Tensor(a!)
  doc: |
    Fills the tensor with draws whose logarithm is normal, with that mean and standard deviation.

    >>> bool((tcore.empty(9).log_normal_() > 0).all())
    True
  variants: [method]
  composite: random.log_normal
