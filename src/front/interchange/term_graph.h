// Writes what Vocabulary::encode() does: from a vector of texts to the entries of their terms.
#pragma once

#include "front/interchange/scoring_graph.h"

namespace sparseflow::exporting {

// An entry's column is its term's number, and a row has a term at most once. There must be some terms.
Entries write_terms(const scoring::TextFeatures& text, Value cells);

}  // namespace sparseflow::exporting
