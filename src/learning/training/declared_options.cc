#include "learning/training/declared_options.h"

namespace sparseflow {

// Unlike a setting that training chooses, it is not "auto" when it is not given.
void declare_time_limit(OptionList& list, std::optional<double>& limit, const std::string& checkpoint,
                        const char* advice) {
  OptionList declared;
  declared.number("time-limit", limit, Range::above(0),
                  "End after about this long, reading included, with the best model found by then");
  Option option = declared.all().front();
  option.value_name = "SECONDS";
  option.get = [&limit, get = option.get] { return limit ? get() : ""; };
  option.check = [&limit, &checkpoint, advice, check = option.check] {
    check();
    if (limit && !checkpoint.empty()) {
      refuse_usage(
          "--time-limit cannot go with --checkpoint, since a run that the clock cuts short does not repeat. {}",
          advice);
    }
  };
  list.add(std::move(option));
}

Option top_option(size_t& top, const char* help) {
  const auto set = [&top, help](const std::string& text) {
    int given = 0;
    OptionList declared;
    declared.number("top", given, Range::at_least(1), help);
    declared.set("top", text);
    top = given;
  };
  const auto get = [&top] { return top > 0 ? std::to_string(top) : ""; };
  return {.name = "top", .value_name = "K", .help = help, .set = set, .get = get};
}

void declare_options(OptionList& list, FileOptions& options) {
  list.choice("format", options.format, {"auto", "csv", "libsvm", "text", "jsonl"},
              "How the data is written, if it is text");
  list.text("separator", "CHAR", options.separator, "What stands between a table's fields, such as ; or tab");
  list.flag("no-header", options.no_header, "The first row is data. Columns are named 1, 2, ...");
  list.list("missing", "WORDS", options.missing, "More words that mean a missing number");
  list.text("decimal", "MARK", options.decimal, "The decimal mark, . or , where the numbers leave it open");
  list.text("date-format", "FORMAT", options.date_format, "How dates are written, such as %d/%m/%Y");
  list.flag("header", options.header, "The first row names the columns, even if it looks like data");
  list.text("encoding", "NAME", options.encoding, "The text's encoding, such as gbk: any name that iconv knows");
}

void declare_options(OptionList& list, SupervisedOptions& options, LossTrainer trainer) {
  list.text("label", "NAME", options.label, "The column to predict, unless one is named label, target, class or y");
  list.flag("multi-label", options.multi_label,
            "The label's cells hold several labels each, as a|b|c. For linear models");
  list.text("label-separator", "CHAR", options.label_separator,
            "What stands between the labels of a cell, such as / or space. By default | ; or ,");
  list.flag("skip-unlabelled", options.skip_unlabelled, "Leave out the rows whose label is missing");
  declare_loss(list, options, trainer);
  list.text("query", "NAME", options.query,
            "For --loss ranking: the column that says which query a row belongs to. LIBSVM has qid");
  list.text("weight", "NAME", options.weight, "The column of row weights");
  list.text("offset", "NAME", options.offset, "A column that is added to the score, in prediction too");
  list.list("class-weight", "balanced|LABEL:W", options.class_weight, "Multiplies the weights of a class's rows");
  list.list("ignore", "NAMES", options.ignore, "Columns to leave out");
  list.list("categorical", "NAMES", options.categorical, "Columns that hold categories, whatever they look like");
  list.list("numeric", "NAMES", options.numeric, "Columns that hold numbers");
  list.list("text", "NAMES", options.text, "Columns that hold text");
  list.number("ngrams", options.ngrams, {1, 5}, "The most words in a term of a text column");
  list.text("validate", "FILE|FRACTION", options.validate,
            "The rows that settings are chosen by. By default a seeded split, or folds");
  list.text("validate-by-time", "NAME", options.validate_by_time,
            "Hold out the latest rows by this column, for a model that is to predict later ones");
  list.text("validate-by-group", "NAME", options.validate_by_group,
            "Hold out whole groups of this column, for a model that is to predict new ones");
  list.number("seed", options.seed, Range::at_least(0), "For splits, sampling and the order of rows");
  list.unrecorded_text("start-from", "FILE", options.start_from,
                       "Go on from this model, with new rows. New categories and words are learned");
  declare_time_limit(list, options.time_limit, options.checkpoint,
                     "To train in steps, go on from each model with --start-from");
  list.unrecorded_text("checkpoint", "FILE", options.checkpoint, "Save progress here. The same command then resumes");
  list.unrecorded_text("memory-limit", "SIZE", options.memory_limit,
                       "Stay within this much memory, such as 2G, by keeping the data on disk");
  list.unrecorded_text("cache-dir", "FOLDER", options.cache_dir,
                       "Where --memory-limit keeps the data. By default $TMPDIR");
  declare_options(list, static_cast<FileOptions&>(options));
  declare_loss_parameters(list, options, trainer);
}

}  // namespace sparseflow
