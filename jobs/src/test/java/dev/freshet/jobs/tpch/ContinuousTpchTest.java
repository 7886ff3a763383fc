package dev.freshet.jobs.tpch;

import dev.freshet.jobs.Kind;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class ContinuousTpchTest {
  @ParameterizedTest
  @CsvSource({"1,7", "8,15", "16,22"})
  @Timeout(600)
  void viewsMatchDuckDb(int first, int last) {
    TpchViews.matchDuckDb(Kind.CONTINUOUS, first, last, false);
  }
}
