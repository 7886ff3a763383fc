package dev.freshet.connectors.format;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.annotation.Internal;

/** One snapshot for each base table of a view, in the order of the view's definition. */
@Internal
public record Position(List<SourceState> sources) implements Serializable {
  public static Position fromJson(String json) {
    return new Position(List.of(Json.read(json, SourceState[].class)));
  }

  public String toJson() {
    return Json.write(sources);
  }
}
