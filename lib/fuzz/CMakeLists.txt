ctc_library(fuzz
  SOURCES acceptance.cpp campaign.cpp coverage.cpp draw.cpp edits.cpp gather_evidence.cpp
          gen_call.cpp gen_labels.cpp gen_logits.cpp gen_shape.cpp generator.cpp investigation.cpp
          kinship.cpp lab.cpp merge_findings.cpp mutators.cpp scout.cpp search.cpp
          shrinker.cpp symptom.cpp triage.cpp trigger_analysis.cpp trigger_text.cpp
  USES ctc_runner
  PRIVATE rapidcheck fmt::fmt Threads::Threads)
ctc_test(fuzz SOURCES edits_test.cpp generator_test.cpp merge_findings_test.cpp USES ctc_fuzz)
