# Cutting a tensor into views by NumPy's rules, and other spellings of `split`.

- op: tensor_split.sections(Tensor(a) input, int sections, int dim=0) -> Tensor(a)[]
  also:
    - tensor_split.indices(Tensor(a) input, int[] indices, int dim=0) -> Tensor(a)[]
  doc: |
    Views of exactly `sections` parts along a dimension, the longer ones first, or of the parts
    between the given `indices`.

    >>> tcore.arange(5).tensor_split(3)
    (tensor([0, 1]), tensor([2, 3]), tensor([4]))
  variants: [function, method]
  composite: splitting.tensor_split

- op: tensor_split.tensor_indices_or_sections(Tensor(a) input, Tensor tensor_indices_or_sections, int dim=0) -> Tensor(a)[]
  variants: [function, method]
  composite: splitting.split_by_tensor

- op: hsplit.int(Tensor(a) input, int sections) -> Tensor(a)[]
  also:
    - hsplit.array(Tensor(a) input, int[] indices) -> Tensor(a)[]
  doc: |
    `tensor_split` along the second dimension, or the only one. A number of sections must divide its
    size.

    >>> tcore.arange(4).hsplit(2)
    (tensor([0, 1]), tensor([2, 3]))
  variants: [function, method]
  composite: splitting.hsplit

- op: vsplit.int(Tensor(a) input, int sections) -> Tensor(a)[]
  also:
    - vsplit.array(Tensor(a) input, int[] indices) -> Tensor(a)[]
  doc: |
    `tensor_split` along the first of at least two dimensions. A number of sections must divide its
    size.

    >>> tcore.arange(4).view(2, 2).vsplit(2)
    (tensor([[0, 1]]), tensor([[2, 3]]))
  variants: [function, method]
  composite: splitting.vsplit

- op: dsplit.int(Tensor(a) input, int sections) -> Tensor(a)[]
  also:
    - dsplit.array(Tensor(a) input, int[] indices) -> Tensor(a)[]
  doc: |
    `tensor_split` along the third dimension. A number of sections must divide its size.

    >>> tcore.arange(3).view(1, 1, 3).dsplit([1])
    (tensor([[[0]]]), tensor([[[1, 2]]]))
  variants: [function, method]
  composite: splitting.dsplit

- op: unsafe_chunk(Tensor(a) input, int chunks, int dim=0) -> Tensor(a)[]
  doc: |
    `chunk`, with parts that may be written in place while gradients are recorded.

    >>> tcore.arange(3).unsafe_chunk(2)
    (tensor([0, 1]), tensor([2]))
  variants: [function, method]
  composite: splitting.unsafe_chunk

- op: unsafe_split.Tensor(Tensor(a) input, int split_size, int dim=0) -> Tensor(a)[]
  doc: |
    `split`, with parts that may be written in place while gradients are recorded.

    >>> tcore.arange(3).unsafe_split(2)
    (tensor([0, 1]), tensor([2]))
  variants: [function, method]
  composite: splitting.unsafe_split

- op: unsafe_split_with_sizes(Tensor(a) input, int[] split_sizes, int dim=0) -> Tensor(a)[]
  doc: |
    `split_with_sizes`, with parts that may be written in place while gradients are recorded.

    >>> tcore.arange(3).unsafe_split_with_sizes([1, 2])
    (tensor([0]), tensor([1, 2]))
  variants: [function, method]
  composite: splitting.unsafe_split
