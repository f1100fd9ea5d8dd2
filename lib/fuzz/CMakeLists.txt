ctc_library(fuzz
  SOURCES campaign.cpp coverage.cpp draw.cpp edits.cpp gen_call.cpp gen_labels.cpp gen_logits.cpp
          gen_shape.cpp generator.cpp investigation.cpp lab.cpp mutators.cpp scout.cpp search.cpp
          shrinker.cpp symptom.cpp triage.cpp trigger_analysis.cpp trigger_text.cpp
  USES ctc_runner
  PRIVATE rapidcheck fmt::fmt Threads::Threads)
ctc_test(fuzz SOURCES edits_test.cpp generator_test.cpp USES ctc_fuzz)
