// `sparseflow similar`: the tokens of an embeddings model, or the items of a recommender, that are nearest to some
// others.

#include "front/cli/command.h"
#include "front/cli/json.h"
#include "sparseflow/embeddings/embeddings.h"
#include "sparseflow/interchange/files.h"
#include "sparseflow/recommender/recommender.h"

namespace sparseflow::cli {
namespace {

struct SimilarSettings {
  int top = 10;
  std::vector<std::string> minus;
};

// `name_key` and `value_key` are for JSON.
void print_neighbours(const Invocation& invocation, const std::vector<Neighbour>& neighbours, const char* name_key,
                      const char* value_key) {
  if (invocation.wants_json) {
    Json list = Json::array();
    for (const auto& [name, value] : neighbours) list.push_back({{name_key, name}, {value_key, value}});
    print_json({{"neighbours", list}}, invocation.terminal);
  } else {
    TableRows rows;
    for (const auto& [name, value] : neighbours) rows.push_back({name, fmt::format("{:.4f}", value)});
    print(format_table(rows));
  }
}

void list_similar_items(Invocation& invocation, const RecommenderModel& model, const SimilarSettings& settings) {
  if (!settings.minus.empty()) refuse_usage("--minus is for embeddings, but {} is a recommender", invocation.model);
  std::vector<Neighbour> neighbours;
  for (const Recommendation& found : model.similar(invocation.operands, settings.top)) {
    neighbours.push_back({model.items()[found.item], found.score});
  }
  if (neighbours.empty()) invocation.terminal.note("the model links no other item to what was given");
  print_neighbours(invocation, neighbours, "item", "score");
}

void run_similar(Invocation& invocation, const SimilarSettings& settings) {
  const std::shared_ptr<Model> model = load_model(invocation.model);
  if (const auto* recommender = dynamic_cast<const RecommenderModel*>(model.get())) {
    list_similar_items(invocation, *recommender, settings);
    return;
  }
  const auto* embeddings = dynamic_cast<const EmbeddingsModel*>(model.get());
  if (embeddings == nullptr)
    refuse("{} holds another kind of model than embeddings or a recommender", invocation.model);
  print_neighbours(invocation, embeddings->similar(invocation.operands, settings.minus, settings.top), "token",
                   "cosine");
}

}  // namespace

Command similar_command() {
  Command command{.name = "similar",
                  .summary = "List the tokens or items nearest to some others",
                  .example = "sparseflow similar words.model king woman --minus man",
                  .operand_name = "TOKEN",
                  .operand_help = "The tokens whose directions are added, or a recommender's items"};
  const auto settings = std::make_shared<SimilarSettings>();
  command.options.number("top", settings->top, Range::at_least(1), "How many to list");
  command.options.list("minus", "TOKEN", settings->minus,
                       "A token whose direction is taken off. It may be given again");
  command.run = [settings](Invocation& invocation) { run_similar(invocation, *settings); };
  return command;
}

}  // namespace sparseflow::cli
