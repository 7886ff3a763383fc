package dev.freshet.jobs;

import java.util.List;

/** A kind of view, for the cases that hold for both. */
public enum Kind {
  CONTINUOUS(""),
  INCREMENTAL("REFRESH MANUAL PROPERTIES ('refresh_mode' = 'INCREMENTAL')"),
  /** Its refreshes are all Flink jobs, as those of larger changes would be. */
  AUTO("REFRESH MANUAL");

  private final String clause;

  Kind(String clause) {
    this.clause = clause;
  }

  public String clause() {
    return clause;
  }

  /** Creates the view {@code v}. */
  public void create(Lake lake, String query) {
    create(lake, "v", query);
  }

  public void create(Lake lake, String name, String query) {
    if (this == AUTO) {
      lake.refreshByJobs();
    }
    lake.sql("CREATE MATERIALIZED VIEW " + name + " " + clause + " AS " + query);
  }

  /** Brings {@code v} up to date, and returns its rows. */
  public List<List<Object>> catchUp(Lake lake) {
    lake.sql(this == CONTINUOUS ? "FLUSH" : "REFRESH MATERIALIZED VIEW v");
    return lake.rows("v");
  }
}
