# One layer in one direction. `cell` is 0 for tanh, 1 for ReLU, 2 for LSTM and 3 for GRU; `c0` and
# `w_hr` are the LSTM's. `input` is w_ih x + b_ih: (steps, batch, gates) with no `batch_sizes`, or
# else packed rows.
# shapes/recurrent.h has the layout of `saved`. Only float32 and float64.
- op: _recurrent_layer(Tensor input, Tensor h0, Tensor? c0, Tensor w_hh, Tensor? b_hh, Tensor? w_hr, int[] batch_sizes, int cell, bool reverse) -> (Tensor output, Tensor h_n, Tensor c_n, Tensor saved)
  kernel: recurrent_layer
  vjp:
    input, h0, c0, w_hh, b_hh, w_hr: >-
      _recurrent_layer_backward(grad_output, grad_h_n, grad_c_n, input, h0, c0, w_hh,
      b_hh, w_hr, batch_sizes, cell, reverse, saved, needs)

- op: _recurrent_layer_backward(Tensor grad_output, Tensor grad_h_n, Tensor? grad_c_n, Tensor input, Tensor h0, Tensor? c0, Tensor w_hh, Tensor? b_hh, Tensor? w_hr, int[] batch_sizes, int cell, bool reverse, Tensor saved, bool[6] output_mask) -> (Tensor grad_input, Tensor grad_h0, Tensor grad_c0, Tensor grad_w_hh, Tensor grad_b_hh, Tensor grad_w_hr)
  kernel: recurrent_layer_backward
  composite: recurrent_steps.layer_backward

- op: rnn_tanh.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  doc: |
    Runs layers of `tanh(w_ih x + b_ih + w_hh h + b_hh)` over a sequence, as `tnn.RNN` does.
    `params` lists each layer's weights in the order of that module's parameters.

    >>> x, h, w = tcore.ones(5, 2, 3), tcore.zeros(1, 2, 3), tcore.ones(3, 3)
    >>> tcore.rnn_tanh(x, h, [w, w], False, 1, 0.0, False, False, False)[0].shape
    tcore.Size([5, 2, 3])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: recurrent.rnn_tanh

- op: rnn_tanh.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor)
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: recurrent.rnn_tanh_packed
  mixed_devices: true

- op: rnn_tanh_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  doc: |
    One step of `rnn_tanh` for a batch, as `tnn.RNNCell` takes it.

    >>> x, h, w = tcore.ones(2, 3), tcore.zeros(2, 3), tcore.ones(3, 3)
    >>> tcore.rnn_tanh_cell(x, h, w, w).shape
    tcore.Size([2, 3])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: recurrent.rnn_tanh_cell

- op: rnn_relu.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  doc: |
    Runs layers of `relu(w_ih x + b_ih + w_hh h + b_hh)` over a sequence, as `tnn.RNN` does.
    `params` lists each layer's weights in the order of that module's parameters.

    >>> x, h, w = tcore.ones(5, 2, 3), tcore.zeros(1, 2, 3), tcore.ones(3, 3)
    >>> tcore.rnn_relu(x, h, [w, w], False, 1, 0.0, False, False, False)[0].shape
    tcore.Size([5, 2, 3])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: recurrent.rnn_relu

- op: rnn_relu.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor)
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: recurrent.rnn_relu_packed
  mixed_devices: true

- op: rnn_relu_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  doc: |
    One step of `rnn_relu` for a batch, as `tnn.RNNCell` takes it.

    >>> x, h, w = tcore.ones(2, 3), tcore.zeros(2, 3), tcore.ones(3, 3)
    >>> tcore.rnn_relu_cell(x, h, w, w).shape
    tcore.Size([2, 3])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: recurrent.rnn_relu_cell

- op: lstm.input(Tensor input, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor, Tensor)
  doc: |
    Runs long short-term memories over a sequence, as `tnn.LSTM` does.
    `params` lists each layer's weights in the order of that module's parameters.

    >>> x, h, w = tcore.ones(5, 2, 3), tcore.zeros(1, 2, 3), tcore.ones(12, 3)
    >>> tcore.lstm(x, (h, h), [w, w], False, 1, 0.0, False, False, False)[0].shape
    tcore.Size([5, 2, 3])
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: recurrent.lstm

- op: lstm.data(Tensor data, Tensor batch_sizes, Tensor[] hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor, Tensor)
  variants: [function]
  autocast: {cpu: lower, cuda: lower}
  composite: recurrent.lstm_packed
  mixed_devices: true

- op: lstm_cell(Tensor input, Tensor[] hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> (Tensor, Tensor)
  doc: |
    One step of `lstm` for a batch, as `tnn.LSTMCell` takes it.

    >>> x, h, w = tcore.ones(2, 3), tcore.zeros(2, 3), tcore.ones(12, 3)
    >>> tcore.lstm_cell(x, (h, h), w, w)[0].shape
    tcore.Size([2, 3])
  variants: [function]
  autocast: {cpu: inner, cuda: lower}
  composite: recurrent.lstm_cell

- op: gru.input(Tensor input, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional, bool batch_first) -> (Tensor, Tensor)
  doc: |
    Runs gated recurrent units over a sequence, as `tnn.GRU` does.
    `params` lists each layer's weights in the order of that module's parameters.

    >>> x, h, w = tcore.ones(5, 2, 3), tcore.zeros(1, 2, 3), tcore.ones(9, 3)
    >>> tcore.gru(x, h, [w, w], False, 1, 0.0, False, False, False)[0].shape
    tcore.Size([5, 2, 3])
  variants: [function]
  autocast: {cpu: inner, cuda: lower}
  composite: recurrent.gru

- op: gru.data(Tensor data, Tensor batch_sizes, Tensor hx, Tensor[] params, bool has_biases, int num_layers, float dropout, bool train, bool bidirectional) -> (Tensor, Tensor)
  variants: [function]
  autocast: {cpu: inner, cuda: lower}
  composite: recurrent.gru_packed
  mixed_devices: true

- op: gru_cell(Tensor input, Tensor hx, Tensor w_ih, Tensor w_hh, Tensor? b_ih=None, Tensor? b_hh=None) -> Tensor
  doc: |
    One step of `gru` for a batch, as `tnn.GRUCell` takes it.

    >>> x, h, w = tcore.ones(2, 3), tcore.zeros(2, 3), tcore.ones(9, 3)
    >>> tcore.gru_cell(x, h, w, w).shape
    tcore.Size([2, 3])
  variants: [function]
  autocast: {cpu: inner, cuda: lower}
  composite: recurrent.gru_cell
