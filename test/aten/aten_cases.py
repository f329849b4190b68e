"""Expressions whose value in eager PyTorch mxc must match. Each group is one exported program.

A line is an expression over `aten_programs.make_inputs`, which gives tensors or tuples of them.
`LAYER => EXPRESSION` makes a module first, which the expression calls `layer`. A line that starts
with `fixed:` would fix a size, so it is left out of the exports whose sizes are symbolic.
"""

GROUPS = {
    "arithmetic": """
        x + y, x - row, x * 2.5, x / y, 2 / x, 1 - x, -x, +x
        torch.add(x, y, alpha=-1.5), torch.sub(i, j, alpha=3), torch.rsub(x, y, alpha=2)
        aten.add.Scalar(x, 2, 3), aten.sub.Scalar(i, 2), aten.mul.Scalar(x, 3)
        aten.div.Scalar(i, 2), aten.div.Scalar_mode(i, 2, rounding_mode="floor")
        x + x.shape[0], i * x.shape[1], x / x.shape[1]
        i + 0.5, i / j, i * x, b + b, b * c, b + 1, b * 2.5, small + 250, small - i
        small + small.to(torch.int8), i.int() + k, i.int() * s, x + s.double(), x.half() * s
        x.half() * 1e-6 * 1e6, (x * 100).half() / 1e5, x.half() + y, s + k, s.double() * 3
        i // j, x // y, i // -2, x // 0.1, torch.tensor([1.0, -1.0, 0.0]) // 0
        torch.div(i, j, rounding_mode="trunc"), torch.div(x, y, rounding_mode="trunc")
        torch.div(x, y, rounding_mode="floor"), torch.true_divide(i, 4)
        i % j, x % y, i % -3, x % 0.75, 5 % j, torch.fmod(i, j), torch.fmod(x, -0.75)
        x**2, x**3, x**-1, edge**0.5, edge**-0.5, 2**x, x.abs() ** y, i**2, i**j, i**0.5, edge**0
        torch.maximum(edge, edge.flip(0)), torch.minimum(i, x), torch.max(b, c), torch.min(x, y)
        torch.fmax(edge, edge.flip(0)), torch.fmin(edge, edge.flip(0)), torch.fmax(i, j)
        edge.clamp(-1, 2), x.clamp(min=y), x.clamp(1, -1), i.clamp(max=1.5), i.clamp_min(0)
        x.clamp_max(s), x.clip(row, y)
        torch.addcmul(x, y, row, value=0.5), torch.addcdiv(x, row, y, value=2)
        torch.lerp(x, y, 0.3), torch.lerp(x, y, row)
        i & j, i | 5, i ^ j, ~i, b & c, b | c, b ^ c, ~b, b & i, aten.bitwise_and.Scalar(i, 6)
        torch.bitwise_or(i, j), torch.bitwise_xor(i, 3), aten.bitwise_or.Scalar(i, 1)
        torch.logical_and(x, i), torch.logical_or(b, i), torch.logical_xor(b, x)
        torch.logical_not(edge), i << 2, i >> 1, small >> 3
        x < y, x <= row, i > j, i >= j, i == j, i != j, b < c, b >= c, b == c, i < x
        i < 0.5, i <= 0, x > 0, i >= -1.5, i == 1.0, edge != 0, edge == edge, edge >= 0, small < k
        torch.isclose(x, x + y * 1e-5), torch.isclose(edge, edge, equal_nan=True)
        torch.where(b, x, i), torch.where(b, 1.0, 0), torch.where(b, x, -1), torch.where(b, 2, i)
        x.masked_fill(b, -math.inf), i.masked_fill(b[0], 7.9), x.masked_fill(b, s)
        x.to(torch.int32), edge.bool(), i.type_as(x), b.to(x), x.double(), i.to(torch.uint8)
        x.clone(), x.detach() + 1, aten.alias(x) * 2, aten.copy(x, row), aten.copy(x, i)
        F.dropout(x, 0.5, False) + 1, F.alpha_dropout(x) + 2, F.dropout2d(image, 0.5, False) + 3
        aten.native_dropout(x, 0.5, False)
        F.dropout(x + 1, 0.5, False, True), F.alpha_dropout(x + 2, 0.5, False, True)
        F.dropout2d(image + 3, 0.5, False, True), F.feature_alpha_dropout(x + 4, 0.5, False, True)
    """,
    "functions": """
        edge.abs(), edge.sign(), i.sign(), b.sign(), edge.sgn(), edge.neg(), edge.square()
        edge.floor(), edge.ceil(), edge.round(), edge.trunc(), edge.frac(), i.floor(), i.round()
        x.round(decimals=1), (x * 100).round(decimals=-1), i.trunc(), i.ceil(), i.abs()
        edge.sqrt(), edge.rsqrt(), edge.reciprocal(), j.reciprocal(), i.sqrt(), b.exp()
        edge.exp(), edge.exp2(), edge.expm1(), edge.log(), edge.log2(), edge.log10(), edge.log1p()
        tiny.expm1() / tiny, tiny.log1p() / tiny, tiny.sinh() / tiny, tiny.asinh() / tiny
        tiny.atanh() / tiny, tiny.asin() / tiny, tiny.atan() / tiny, tiny.tan() / tiny
        edge.sin(), edge.cos(), x.tan(), edge.sinh(), edge.cosh(), edge.tanh(), i.sin()
        edge.asin(), edge.acos(), edge.atan(), edge.asinh(), edge.acosh(), edge.atanh()
        x.atan2(y), edge[:, None].atan2(edge), i.atan2(j), x.hypot(y), x.half().atan()
        edge.erf(), edge.erfc(), edge.sigmoid(), edge.logit(), edge.logit(1e-3), x.sinc()
        edge.isnan(), edge.isinf(), edge.isfinite(), edge.isposinf(), edge.isneginf()
        i.isnan(), i.isinf(), i.isfinite(), edge.nan_to_num(), edge.nan_to_num(1.0, 2.0, 3.0)
        torch.logaddexp(edge[:, None], edge), torch.xlogy(edge[:, None], edge)
        x.deg2rad(), x.rad2deg(), edge.signbit(), x[:1, :1].copysign(edge)
    """,
    "activations": """
        F.relu(edge), F.relu(i), F.relu6(edge), F.hardtanh(edge), F.hardtanh(i, -2, 1)
        F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x), F.mish(x * 20), F.glu(image, 1)
        F.leaky_relu(edge), F.leaky_relu(x, -2.0), F.rrelu(x), F.rrelu(x, 0.1, 0.7)
        F.elu(edge), F.elu(x, 0.3), F.selu(edge), F.celu(x, 0.4), F.celu(x, -2.0)
        aten.elu(x, 0.5, 2, 3), F.elu(x.half())
        F.hardsigmoid(edge), F.hardswish(x * 4), F.logsigmoid(edge), F.softsign(x)
        F.softplus(edge), F.softplus(x * 3, 2.0, 1.5), F.softplus(x, -1.0), F.tanhshrink(x)
        F.hardshrink(x), F.softshrink(x, 0.2), F.hardshrink(edge), F.threshold(edge, 0.5, 9.0)
        nn.PReLU() => layer(x), layer(s)
        nn.PReLU(4) => layer(image)
        x.softmax(0), x.softmax(-1), s.softmax(0), F.softmin(x, 1), x.softmax(1, torch.float64)
        x.log_softmax(0), (x * 100).log_softmax(1), s.log_softmax(-1), x[:, :0].softmax(1)
        nn.Softmax2d() => layer(image)
    """,
    "views": """
        x.view(-1), x.reshape(-1, 1, x.shape[0]), image.flatten(1), image.flatten(1, 2), s.flatten()
        image.unflatten(1, (2, -1)), x.view_as(y), x.t().reshape_as(x), x.ravel(), s.view(1, 1)
        x.unsqueeze(-1), x[None, :, None].squeeze(0), x[None, :, None].squeeze((0, 1, -2))
        x[None].squeeze(), image.squeeze(1), s.squeeze(0), x[:1].squeeze(0), x[:, :0].reshape(0, 2)
        row.expand(2, 3, -1), x[:, :1].expand_as(y), s.expand(2), row.broadcast_to(x.shape)
        x.t(), x.T, image.mT, row.t(), image.permute(0, -1, 1, 2), image.transpose(-1, 1)
        image.movedim(1, -1), image.movedim((0, 3), (2, 0)), image.swapaxes(0, 2)
        i.to(torch.int8).view(torch.uint8), x.t().contiguous()
        x[1:], x[:-1], x[:, -2:], x[:, 1:100], x[-100:2], x[:, ::2], x[:, 1::3], x[2:1], x[50:]
        x[:, : x.shape[0]], x[:, -x.shape[0] :], x[:, x.shape[1] // 2 :], table[: x.shape[1]]
        x[0], x[-1], x[:, -2], x[1, 1], x[:, x.shape[1] - 2], x.narrow(1, -3, 2), x.narrow(0, 1, 1)
        image.chunk(2, 1), image.chunk(3, 1), image.split(3, 1), image.split([1, 0, 3], 1)
        image.unbind(1), image.tensor_split(3, 1), image.tensor_split([1, 3, 2], 1)
        x.split([2, x.shape[1] - 2], -1)
        fixed: x.chunk(2, 1), x.split(2), x.unbind(), x[:0].chunk(2)
        x.diagonal(), x.diagonal(1), x.diagonal(-1), image.diagonal(1, -1, 1), table.diagonal(9)
        x.unfold(1, 2, 1), image.unfold(2, 3, 2), s.unfold(0, 1, 1)
        table.as_strided((3, 2), (2, 5), 1), table.as_strided((2, 3), (3, 1), 4)
        table.t().as_strided((4,), (3,)), table[2:].as_strided((2, 2), (1, 1))
        x.slice_scatter(y[:, 1:3], 1, 1, 3), x.slice_scatter(y[::2], 0, step=2), x.slice_scatter(y)
        x.select_scatter(row, 0, -1), x.select_scatter(y[:, 0], 1, 2)
        x.diagonal_scatter(y.diagonal(1), 1)
    """,
    "assembly": """
        torch.cat([x, i]), torch.cat([x, y, x], -1), torch.cat([torch.empty(0), x], 1)
        torch.cat([x]), torch.cat([x[:0], y]), torch.stack([x, y], -1), torch.stack([s, k])
        torch.hstack([x, y]), torch.vstack([row, x]), torch.hstack([row, s])
        torch.broadcast_tensors(x[:, :1], row, k), torch.meshgrid(row, i[:, 0] * 1.0, indexing="ij")
        torch.meshgrid(row, edge, s, indexing="xy")
        x.repeat(2, 3), x.repeat(2, 1, 1), x.repeat(0, 1), x.tile(2), s.repeat(x.shape[0])
        x.repeat_interleave(2), x.repeat_interleave(3, 0), image.repeat_interleave(2, -1)
        x.flip(0), image.flip(1, -1), s.flip(0), x[:0].flip(0)
        x.roll(1), x.roll(-2, 1), image.roll((3, -20), (2, 3)), x.roll(0, 0)
        F.pad(x, (1, 2)), F.pad(x, (1, -2, -1, 3), value=1.5), F.pad(b, (0, 1), value=1)
        F.pad(x, (0, x.shape[0])), F.pad(i, (2, 0), value=-3)
        F.pad(sequence, (2, 1), "reflect"), F.pad(image, (2, -1, 0, 3), "reflect")
        F.pad(sequence, (7, 1), "replicate"), F.pad(image, (-2, 1, 4, 0), "replicate")
        F.pad(volume, (1, 2, 0, 1, 1, 1), "reflect"), F.pad(volume, (1, 2, 0, 1, 3, 1), "replicate")
        aten.reflection_pad1d(sequence, [1, 2]), aten.reflection_pad2d(image, [1, 0, 2, 1])
        aten.reflection_pad3d(volume, [1] * 6), aten.replication_pad3d(volume, [2] * 6)
        aten.replication_pad2d(image, [1, 0, 2, 1])
        F.pad(sequence, (2, 1), "circular"), F.pad(image, (2, -1, 1, 3), "circular")
        F.pixel_shuffle(image, 2), F.pixel_unshuffle(image[..., :6, :4], 2)
        F.channel_shuffle(image, 2)
        x.tril(), x.triu(1), image.tril(-2), b.triu(-1), x.tril(x.shape[0] - 3)
        row.diag_embed(), x.diag_embed(1), x.diag_embed(-2, 2, 0), row.diag(1), x.diag(-1)
        torch.zeros(x.shape), torch.ones(2, x.shape[0], dtype=torch.bool), torch.full((2,), 7)
        torch.full(x.shape, 0.5), torch.full((), x.shape[0]), torch.full_like(i, 2.7)
        torch.zeros_like(b), torch.ones_like(x, dtype=torch.int8), torch.scalar_tensor(3)
        x.new_zeros(3), i.new_ones(x.shape), x.new_full((2,), 4), torch.full((1,), 2**62 + 1)
        torch.empty(2, 3).fill_(2), torch.empty_like(x).zero_(), aten.fill.Scalar(i, 3)
        torch.empty_strided((2, 3), (1, 2)).fill_(s), x.new_empty(2).fill_(1)
        torch.arange(x.shape[1]), torch.arange(2, 11, 3), torch.arange(x.shape[1], 0, -2)
        torch.arange(0, 1, 0.3), torch.arange(0.0, x.shape[0]), torch.arange(4, dtype=torch.half)
        torch.arange(3, 3), torch.arange(-x.shape[0], x.shape[1], dtype=torch.int32)
        torch.linspace(-1, 1, 7), torch.linspace(0, 3, 4), torch.linspace(2, 5, 1)
        torch.linspace(0, 10, 4, dtype=torch.int64), torch.eye(3), torch.eye(*x.shape)
        torch.tensor([1.0, 2.0]) * s
    """,
    "reductions": """
        x.sum(), x.sum(0), image.sum((-1, 1), True), b.sum(1), small.sum(), s.sum(0), x.sum(())
        x.sum(1, dtype=torch.int32), b.sum(0, dtype=torch.bool), x[:0].sum(0), s.sum(-1, True)
        x.mean(), x.mean(-1, True), i.mean(0, dtype=torch.float64), x[:0].mean(0), x.half().mean(1)
        x.prod(), x.prod(1), j.int().prod(0, True), x[:0].prod(0), edge[4:].nansum()
        torch.where(b, x, math.nan).nanmean(1)
        b.any(), b.all(), b.any(0), i.all(1, True), small.any(1), b.any((0, 1)), b[:0].all(0)
        b[:0].any(), aten.any.dims(i, []), s.any(0), i.count_nonzero(), i.count_nonzero(1)
        x.max(), x.min(), edge.max(), b.max(), x.amax(1), image.amin((0, 2), True), x.amax()
        x.aminmax(), x.aminmax(dim=1, keepdim=True)
        i.max(1), i.min(0, True), edge.max(0), edge.min(0), s.max(0), b.max(1)
        i.argmax(), i.argmin(1), i.argmax(keepdim=True), edge.argmin(), s.argmax()
        x.var(), x.var(1, False), x.std(0, keepdim=True), x.var((0, 1), correction=2), x.std(False)
        x[:1].var(0), (x + 100).var(1), torch.var_mean(x, 1), torch.std_mean(x, 0, correction=0)
        aten.var.dim(x, [1]), x.var(1, correction=0.5)
        (x * 100).logsumexp(1), x.masked_fill(b[:, :1], -math.inf).logsumexp(1), i.logsumexp(0)
        x.norm(), x.norm(1, 1), x.norm(3, 0, True), x.norm(math.inf, 1), F.normalize(x)
        torch.linalg.vector_norm(i * 1.0, 0, 1), torch.linalg.vector_norm(x, -math.inf)
        torch.linalg.norm(x), torch.linalg.norm(x, 1, dim=1), torch.linalg.vector_norm(x, -1.5, 0)
        x.cumsum(0), b.cumsum(-1), i.cumsum(1, dtype=torch.float32), s.cumsum(0), x.cumprod(1)
        i.cummax(1), i.cummin(0), edge.cummax(0), x.diff(), x.diff(2, 0, y), b.diff(append=c)
        x.sort(), i.sort(dim=0, descending=True, stable=True), x.argsort(0), s.sort()
        edge[1:].sort(), edge[1:].argsort(descending=True), i.argsort(stable=True)
        x.topk(2), x.topk(1, 0, False), x.topk(0), edge[1:].topk(3), x.topk(x.shape[0])
        x.kthvalue(2), x.kthvalue(1, 0, True), x.median(), x.median(1), edge.median(0)
        torch.bucketize(edge, torch.tensor([-1.0, 0.5, 2.0])), torch.isin(i, j[0])
        torch.bucketize(i, torch.tensor([-1, 0, 0, 2]), right=True, out_int32=True)
        torch.searchsorted(x.sort().values, y), torch.isin(i, 2, invert=True)
    """,
    "indexing": """
        F.embedding(index, table, 0), x.index_select(1, index[0]), x.index_select(0, k - 1)
        x.gather(1, index), x.gather(0, index[:1, :2]), s.gather(0, k - 2), x.take(index - 2)
        fixed: x.take_along_dim(index[:1], 1), x.take_along_dim(index)
        F.one_hot(index, 4)
        x[index], x[:, index - 2], x[index, index - 1], x[index[:, :1], index[0].int()]
        image[:, index, :, index], image[..., index, index[0]], image[:, index[0], None, 1:]
        x.scatter(1, order, y), x.scatter(1, order[:2, :2], y), x.scatter(0, index, 2.5)
        x.scatter_add(1, index, y), b.scatter_add(0, index, c), i.scatter(1, index[:0], j)
        x.scatter(1, index, 2.0, reduce="multiply")
        [x.scatter_reduce(1, index, y, how) for how in ("sum", "prod", "mean", "amax", "amin")]
        [x.scatter_reduce(1, index, y, how, include_self=False) for how in ("prod", "mean", "amin")]
        i.scatter_reduce(0, index, j, "mean")
        x.index_add(1, index[:, 0], y[:, : x.shape[0]], alpha=2), x.index_copy(1, order[0], y)
        x.index_fill(0, index[0, :1], -1), x.index_fill(1, k, s)
        x.index_reduce(0, index[:, 0], y, "amax", include_self=False)
        x.index_put((index, index.flip(1)), y, True), x.index_put((index[0] - 2,), s)
        x.index_put((b,), s), x.index_put((b[:, 0],), row), aten.index_put(x, [None, order[0]], y)
        aten.index_put(image, [None, index, None, index], image[:, 0, :, 0], True)
        aten.index_put(x, [None, b[0]], s), x.masked_scatter(b, y), x.masked_scatter(b & ~b, y[:0])
        nn.EmbeddingBag(9, 4, mode="sum") => layer(index), layer(index, per_sample_weights=y)
        nn.EmbeddingBag(9, 4, padding_idx=1) => layer(index.flatten(), torch.tensor([0, 2, 2]))
        nn.EmbeddingBag(9, 4, mode="max", include_last_offset=True) => layer(index)
    """,
    "computed_sizes": """
        i.nonzero(), (b & ~b).nonzero(), s.nonzero(), edge.argwhere()
        torch.where(b), i.nonzero(as_tuple=True)
        x.masked_select(b), x.masked_select(b[0]), x[b], x[b[:, 0]], x[:, b[0]], x[b].sum()
        x.index_put((b,), y[b]), x.index_put((b,), s, True)
        x.repeat_interleave(index[:, 0], 0), torch.repeat_interleave(index[0])
        edge[:3].repeat_interleave(torch.tensor([2, 0, 1]), output_size=3)
    """,
    "products": """
        x @ y.T, x @ row, row @ row, row @ x.T, image @ image.mT, image @ image[0, 0].T, i @ j.T
        x.mm(y.T), sequence.bmm(sequence.mT), x.mv(row), row.dot(row), row.outer(i[0])
        x[:, :0] @ y[:, :0].T, F.linear(x, y), F.linear(x, row), F.linear(row, x, x[:, 0])
        nn.Linear(6, 3) => layer(sequence), layer(table[0])
        torch.addmm(x[:, 0], x, y.T), torch.addmm(s, x, y.T, beta=0.5, alpha=-2)
        torch.addmm(s * math.nan, x, y.T, beta=0), torch.addmv(s, x, row, alpha=2)
        torch.baddbmm(s, sequence, sequence.mT, beta=2), torch.addbmm(s, sequence.mT, sequence)
        torch.einsum("ij,kj->ik", x, y), torch.einsum("b...d, ed", sequence, table)
        torch.einsum("ii->i", table[:6]), torch.einsum("ij,ij,j->", x, y, row)
        torch.tensordot(sequence, table, ([2], [1])), torch.tensordot(x, y, 2)
        nn.Bilinear(6, 4, 3) => layer(sequence, sequence[..., :4])
        torch.cdist(x, y), torch.cdist(sequence, table, 1), F.pdist(x), F.pdist(table, 3)
        F.pairwise_distance(x, y), F.pairwise_distance(x, row, 1, keepdim=True)
        F.cosine_similarity(x, y), F.cosine_similarity(x * 0, row, -1)
    """,
    "attention": """
        attend(image, image.flip(2), image[..., :3]), attend(image, image, image, scale=0.1)
        attend(image, image[:, :, 2:], image[:, :, 2:], is_causal=True)
        attend(sequence, sequence, sequence, b[:, None]), attend(x, y, y)
        attend(sequence, sequence, sequence, b[..., None])
        attend(sequence, sequence, sequence, x.masked_fill(b[:, :1], -math.inf)[:, None])
        attend(image, image[:, :2], image[:, 2:], enable_gqa=True)
        attend(image, image[:1, :1], image[:1]), attend(volume, volume, volume, volume[0, ..., :5])
        [guarded_softmax(x.masked_fill(b[:, :1] | b[0], -math.inf), axis, 0) for axis in (0, 1)]
        guarded_softmax(x.masked_fill(b[:, :1], -math.inf), 1, 2)
        nn.MultiheadAttention(6, 2, batch_first=True) => layer(sequence, sequence, sequence)
        nn.MultiheadAttention(6, 3) => layer(sequence, sequence[1:], sequence[1:] * 2, None, False)
        nn.MultiheadAttention(6, 2, add_bias_kv=True) => layer(*[sequence] * 3, b.T)
        nn.TransformerEncoderLayer(6, 2, 8, batch_first=True) => layer(sequence, None, b < c)
        nn.TransformerDecoderLayer(6, 2, 8, norm_first=True) => layer(sequence, sequence[1:])
    """,
    "norms": """
        nn.LayerNorm(6) => layer(sequence), layer(table[0])
        fixed: nn.LayerNorm((9, 8), 0.1, bias=False) => layer(image)
        F.layer_norm(x, x.shape), aten.native_layer_norm(sequence, [6], table[0], None, 1e-3)
        nn.RMSNorm(6) => layer(sequence), layer(sequence * 1e-4)
        F.rms_norm(x, x.shape[1:], eps=0.1), F.rms_norm(sequence.half() * 1e-2, [6])
        nn.BatchNorm1d(6) => layer(table)
        nn.BatchNorm2d(4) => layer(image)
        nn.BatchNorm3d(2, affine=False) => layer(volume)
        nn.BatchNorm2d(4, track_running_stats=False) => layer(image)
        aten._native_batch_norm_legit.no_stats(image, None, None, True, 0.1, 1e-3)
        nn.GroupNorm(2, 4) => layer(image), layer(table[:, :4])
        aten.native_group_norm(table[None, :4], None, None, 1, 4, 6, 2, 1e-3)
        nn.InstanceNorm2d(4, affine=True) => layer(image), layer(image[0])
        F.instance_norm(sequence.mT, table[0] + 0, table[1].exp(), table[2], None, False)
        aten._native_batch_norm_legit(table, None, None, -table[0], table[1].exp(), False, 0, 1)[0]
        nn.LocalResponseNorm(3, 0.5) => layer(image)
        nn.utils.parametrizations.weight_norm(nn.Linear(6, 3)) => layer(sequence)
        nn.utils.parametrizations.weight_norm(nn.Conv2d(4, 2, 3), dim=2) => layer(image)
        nn.utils.parametrizations.weight_norm(nn.Linear(6, 3), dim=None) => layer(sequence)
    """,
    "convolutions": """
        nn.Conv1d(6, 4, 3, 2, 1, groups=2) => layer(sequence.mT), layer(sequence[0].T)
        nn.Conv2d(4, 3, (3, 2), (1, 2), (0, 2), (2, 1)) => layer(image)
        nn.Conv2d(4, 4, (4, 3), padding="same", dilation=(1, 2), groups=4) => layer(image)
        nn.Conv2d(4, 2, 3, padding="valid", bias=False) => layer(image)
        nn.Conv2d(4, 2, 3, padding=1, padding_mode="reflect") => layer(image)
        nn.Conv3d(2, 3, 2, padding=1) => layer(volume)
        nn.ConvTranspose1d(6, 2, 4, 2, 1) => layer(sequence.mT)
        nn.ConvTranspose2d(4, 6, 3, (2, 3), (0, 2), (1, 2), 2, dilation=(2, 1)) => layer(image)
        nn.ConvTranspose3d(2, 1, 2, 2) => layer(volume)
        fixed: F.unfold(image, (2, 3), (2, 1), 1, (1, 2)), F.unfold(image[0], 2)
        fixed: F.fold(F.unfold(image, 3, 1, 1, 2), image.shape[2:], 3, 1, 1, 2)
        F.fold(table[:8], (3, 4), 2)
    """,
    "pooling": """
        F.max_pool1d(sequence, 2), F.max_pool2d(image, 3, 2, 1), F.max_pool3d(volume, 2, 1)
        F.max_pool2d(image, (2, 3), 2, 1, (2, 1), True), F.max_pool2d(image[0], 3, 3, 1, 1, True)
        F.max_pool2d(image.round(), 3, 2, 1, 2, True, True), F.max_pool2d(image.long(), 2)
        F.max_pool1d(sequence, 3, 1, 1, return_indices=True)
        F.max_pool3d(volume.round(), 2, 1, 1, return_indices=True)
        F.max_pool1d(edge[None], 2), F.max_pool1d(edge[None], 3, return_indices=True)
        F.avg_pool1d(sequence, 3, 2, 1), F.avg_pool2d(image, 3, 2, 1, True), F.avg_pool3d(volume, 2)
        F.avg_pool2d(image, 3, 2, 1, True, False)
        F.avg_pool2d(image[0], (2, 3), 2, 1, True, True, 5)
        F.adaptive_avg_pool1d(sequence, 4), F.adaptive_avg_pool2d(image, 1)
        F.adaptive_avg_pool2d(image, (3, 4)), F.adaptive_avg_pool2d(image[0], (13, None))
        F.adaptive_avg_pool3d(volume, (2, 3, 1)), F.adaptive_avg_pool1d(sequence, 3)
        F.adaptive_max_pool1d(sequence, 2), F.adaptive_max_pool2d(image.round(), (4, 3), True)
        F.adaptive_max_pool2d(image, 1), F.adaptive_max_pool3d(volume, 3, True)
        F.lp_pool1d(sequence, 2, 3), F.lp_pool2d(image.abs(), 1.5, 2, ceil_mode=True)
        fixed: F.max_unpool2d(*F.max_pool2d(image, 2, return_indices=True), 2)
        F.max_unpool1d(*F.max_pool1d(table, 2, return_indices=True), 2)
        fixed: F.max_unpool3d(*F.max_pool3d(volume[:, :, :, :4], 2, return_indices=True), 2)
        F.fractional_max_pool2d(image, 2, (4, 3), None, True, image[..., 0, :2].sigmoid())
        fixed: F.fractional_max_pool3d(volume, 2, 2, None, True, volume[..., 0, 0, :3].sigmoid())
    """,
    "resizing": """
        resize(image, None, 2), resize(image, None, (1.7, 0.5)), resize(image, (5, 46))
        resize(table[None].repeat(1, 1, 3)[..., :14], 46), resize(volume, None, 3)
        resize(image, None, 2, "nearest-exact"), resize(image, (7, 13), None, "nearest-exact")
        resize(sequence, None, 0.5, "nearest-exact"), resize(image, 5, None, "area")
        resize(sequence, 11, None, "linear"), resize(sequence, 1, None, "linear", True)
        resize(image, None, 2, "bilinear"), resize(image, None, (1.5, 0.75), "bilinear")
        resize(image, (4, 1), None, "bilinear"), resize(image, None, 2.5, "bilinear", True)
        fixed: resize(image, None, 1.3, "bilinear", recompute_scale_factor=True)
        resize(image, (13, 5), None, "bicubic"), resize(image, None, 1.5, "bicubic", True)
        resize(volume, (2, 7, 3), None, "trilinear"), resize(volume, 5, None, "trilinear", True)
        resize(image, (4, 13), None, "bilinear", antialias=True)
        resize(image, None, (0.5, 1.5), "bicubic", antialias=True)
        fixed: resize(image, (4, 5), None, "bilinear", True, antialias=True)
        [sample(image, grid, "bilinear", pad, False) for pad in ("zeros", "border", "reflection")]
        [sample(image, grid, "nearest", pad, True) for pad in ("zeros", "reflection")]
        sample(image, grid, "bicubic", "zeros", False)
        sample(image, grid, "bicubic", "border", True)
        sample(image, grid, "bicubic", "reflection", False)
        sample(volume, volume[..., :3], "bilinear", "reflection", True)
        F.affine_grid(sequence[:, :2, :3], (sequence.shape[0], 1, 3, 4), False)
        F.affine_grid(table[None, :3, :4], (1, 1, 2, 4, 3), True)
    """,
    "recurrent": """
        fixed: nn.LSTM(6, 4) => layer(sequence)[0], layer(table)
        fixed: nn.LSTM(6, 4, 2, False, True, 0.5, True, 3) => layer(sequence)[0], layer(table)
        fixed: nn.GRU(6, 6, bidirectional=True) => layer(sequence, sequence[:2])
        fixed: nn.RNN(6, 3, 2, "relu") => layer(sequence)
        fixed: nn.RNN(6, 3, batch_first=True) => layer(sequence)
        nn.LSTMCell(6, 6) => layer(sequence[0], (sequence[1], sequence[2]))
        nn.GRUCell(6, 3) => layer(sequence[0])
        nn.RNNCell(6, 3, False, "relu") => layer(table), layer(table[0])
        fixed: nn.LSTM(6, 4, 2) => [state[-1].tanh().flatten() for state in layer(sequence)[1]]
    """,
}

# Each with a part of mxc's message.
REFUSALS = {
    "random": ("torch.rand(2) + s", "aten.rand.default"),
    "dropout": ("F.dropout(x, 0.5, True)", "call model.eval()"),
    "attention_dropout": ("attend(x, y, y, dropout_p=0.5)", "call model.eval()"),
    "running_statistics": ("F.batch_norm(x, row + 0, row + 1, training=True)", "call model.eval()"),
    "float_bits": ("x.view(torch.int32)", "reading the bits of f32 as i32"),
    "gaps_in_storage": ("table[:, :2].as_strided((4,), (1,))", "must fill its storage"),
    "matrix_norm": ("torch.linalg.norm(x, 1)", "matrix norms"),
}
