// What a run found, in sentences. The console prints them, the results keep
// them and the report repeats them.

#ifndef P11BENCH_SRC_OUTPUT_TEXT_ANSWERS_H_
#define P11BENCH_SRC_OUTPUT_TEXT_ANSWERS_H_

#include <string>

#include "src/model/results.h"

namespace p11bench {

// Fills in `answers` and `trust`, from results that have been judged.
void WriteAnswers(Results& results);

// Those for the console.
std::string AnswersText(const Results& results);

}  // namespace p11bench

#endif  // P11BENCH_SRC_OUTPUT_TEXT_ANSWERS_H_
