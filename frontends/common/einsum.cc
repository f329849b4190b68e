#include "frontends/common/einsum.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <string>

#include "frontends/common/axes.h"
#include "frontends/common/broadcasting.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/gather.h"
#include "ir/ops/layout.h"
#include "ir/ops/matmul.h"
#include "ir/ops/reduction.h"
#include "ir/ops/source.h"

namespace mxc::decompose {
namespace {

// One character for each axis. The axes of an ellipsis get the codes ..., 3, 2, 1, which no letter
// has, and which align at the last axis as broadcasting does.
using Labels = std::string;
constexpr std::string_view kEllipsis = "...";

struct Term {
  Value* value = nullptr;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

// The labels of `labels` that are in `others`, or that are not.
Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return !has(others, label); });
  return labels;
}
Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return has(others, label); });
  return labels;
}

Labels ellipsis_labels(std::int64_t count) {
  Labels labels;
  for (; count > 0; --count) {
    labels += static_cast<char>(count);
  }
  return labels;
}

Labels parse_labels(std::string_view text, const Labels& ellipsis) {
  Labels labels;
  bool has_ellipsis = false;
  while (!text.empty()) {
    if (!has_ellipsis && text.starts_with(kEllipsis)) {
      has_ellipsis = true;
      labels += ellipsis;
      text.remove_prefix(kEllipsis.size());
    } else {
      require(std::isalpha(static_cast<unsigned char>(text.front())) != 0, "{} is no label",
              quote(text.substr(0, 1)));
      labels += text.front();
      text.remove_prefix(1);
    }
  }
  return labels;
}

std::vector<Term> parse_inputs(std::string_view text, const Values& inputs) {
  require(std::ranges::count(text, ',') + 1 == std::ssize(inputs), "it is not for {} inputs",
          inputs.size());
  std::vector<Term> terms;
  for (Value* input : inputs) {
    const std::string_view part = text.substr(0, text.find(','));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    const std::int64_t unnamed = input->rank() - std::ssize(parse_labels(part, ""));
    terms.push_back({.value = input, .labels = parse_labels(part, ellipsis_labels(unnamed))});
    require(std::ssize(terms.back().labels) == input->rank(), "{} does not fit {}", quote(part),
            input->type());
  }
  return terms;
}

// Left unsaid, the output has the ellipsis, then the letters that occur once, in order.
Labels parse_output(std::optional<std::string_view> text, const Labels& all) {
  const Labels ellipsis = among(ellipsis_labels(kMaxRank), all);
  if (!text) {
    Labels once = without(all, ellipsis);
    std::erase_if(once, [&](char label) { return std::ranges::count(all, label) > 1; });
    std::ranges::sort(once);
    return ellipsis + once;
  }
  Labels output = parse_labels(*text, ellipsis);
  for (const char label : output) {
    require(has(all, label) && std::ranges::count(output, label) == 1,
            "the output's label {} is repeated, or is in no input", label);
  }
  return output;
}

Axes axes_of(const Term& term, const Labels& labels) {
  Axes axes;
  for (const char label : labels) {
    axes.push_back(static_cast<std::int64_t>(term.labels.find(label)));
  }
  return axes;
}

Value* arrange(Builder& builder, const Term& term, const Labels& order) {
  return ops::transpose(builder, term.value, axes_of(term, order));
}

// A repeated label takes a diagonal, which is every (n + 1)-th element of the two axes merged.
Term take_diagonals(Builder& builder, Term term) {
  for (std::size_t first = 0; first < term.labels.size();) {
    const std::size_t second = term.labels.find(term.labels[first], first + 1);
    if (second == Labels::npos) {
      ++first;
      continue;
    }
    const auto axis = static_cast<std::int64_t>(first);
    Axes order = identity_permutation(term.value->rank());
    std::rotate(&order[first + 1], &order[second], &order[second] + 1);
    Value* pair = ops::transpose(builder, term.value, order);
    const Dim length = pair->dim(axis);
    builder.assume(equal(length, pair->dim(axis + 1)), "equal axes for a repeated label");
    Value* places =
        Formula(builder, ops::iota(builder, length)) * ops::dims(builder, {length + 1}, {});
    term.value = ops::gather(builder, merge_axes(builder, pair, axis, axis + 2), places, axis);
    term.labels.erase(second, 1);
  }
  return term;
}

Term sum_all_but(Builder& builder, const Term& term, const Labels& kept) {
  const Axes axes = axes_of(term, without(term.labels, kept));
  if (axes.empty()) {
    return term;
  }
  return {.value = squeeze(builder, ops::reduce(builder, term.value, Reduction::kSum, axes), axes),
          .labels = among(term.labels, kept)};
}

// The term as [batch..., rows, columns].
Value* as_matrices(Builder& builder, const Term& term, const Labels& batch, const Labels& rows,
                   const Labels& columns) {
  Value* x = arrange(builder, term, batch + rows + columns);
  const std::int64_t first_column = x->rank() - std::ssize(columns);
  x = merge_axes(builder, x, first_column, x->rank());
  return merge_axes(builder, x, std::ssize(batch), first_column);
}

// The product of two terms, summed over the labels that are not `kept`.
Term contract(Builder& builder, Term a, Term b, const Labels& kept) {
  a = sum_all_but(builder, a, kept + b.labels);
  b = sum_all_but(builder, b, kept + a.labels);
  const Labels shared = among(a.labels, b.labels);
  const Labels batch = among(shared, kept);
  const Labels inner = without(shared, kept);
  const Labels rows = without(a.labels, shared);
  const Labels columns = without(b.labels, shared);
  for (const char label : inner) {
    builder.assume(
        equal(a.value->dim(axes_of(a, {label})[0]), b.value->dim(axes_of(b, {label})[0])),
        "equal axes for a label that is summed over");
  }

  Value* left = as_matrices(builder, a, batch, rows, inner);
  const Values operands =
      stretch(builder, {left, as_matrices(builder, b, batch, inner, columns)}, /*kept_axes=*/2);
  Value* product = inner.empty() ? builder.create(ops::kMul, operands)
                                 : ops::matmul(builder, operands[0], operands[1]);
  Shape dims = permute(a.value->shape(), axes_of(a, rows));
  std::ranges::copy(permute(b.value->shape(), axes_of(b, columns)), std::back_inserter(dims));
  return {.value = replace_axes(builder, product, std::ssize(batch), product->rank(), dims),
          .labels = batch + rows + columns};
}

Labels labels_from(const std::vector<Term>& terms, std::size_t first) {
  Labels labels;
  for (const Term& term : terms | std::views::drop(first)) {
    labels += term.labels;
  }
  return labels;
}

Value* evaluate_equation(Builder& builder, std::string_view equation, const Values& inputs) {
  const std::size_t arrow = equation.find("->");
  const std::vector<Term> terms = parse_inputs(equation.substr(0, arrow), inputs);
  const Labels output = parse_output(
      arrow == std::string_view::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)),
      labels_from(terms, 0));
  Term result = take_diagonals(builder, terms.front());
  for (std::size_t next = 1; next < terms.size(); ++next) {
    result = contract(builder, result, take_diagonals(builder, terms[next]),
                      output + labels_from(terms, next + 1));
  }
  return arrange(builder, sum_all_but(builder, result, output), output);
}

}  // namespace

Value* einsum(Builder& builder, std::string equation, const Values& inputs) {
  std::erase(equation, ' ');
  return with_context([&] { return "equation " + quote(equation); },
                      [&] { return evaluate_equation(builder, equation, inputs); });
}

}  // namespace mxc::decompose
