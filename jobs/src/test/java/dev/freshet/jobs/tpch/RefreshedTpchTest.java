package dev.freshet.jobs.tpch;

import dev.freshet.jobs.Kind;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class RefreshedTpchTest {
  @ParameterizedTest
  @CsvSource({"1,7,false", "8,15,false", "16,22,false", "16,22,true"})
  @Timeout(600)
  void viewsMatchDuckDb(int first, int last, boolean byJobs) {
    TpchViews.matchDuckDb(Kind.INCREMENTAL, first, last, byJobs);
  }
}
