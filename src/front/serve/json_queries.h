#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "front/serve/json_document.h"

// The parts that the bodies of :similar and :recommend share.

namespace sparseflow::serve {

// Text, or a number as it is written. `noun` is "a token", say.
std::string id_in(JsonValue value, std::string_view noun);
// One or a list of them.
std::vector<std::string> ids_in(JsonValue value, std::string_view noun);
size_t top_in(JsonValue value);
// So that a misspelt setting is not dropped in silence.
void refuse_other_keys(JsonValue object, std::initializer_list<std::string_view> known);

}  // namespace sparseflow::serve
