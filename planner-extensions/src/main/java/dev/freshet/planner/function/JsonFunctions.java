package dev.freshet.planner.function;

import static org.apache.flink.table.api.DataTypes.BOOLEAN;
import static org.apache.flink.table.api.DataTypes.INT;
import static org.apache.flink.table.api.DataTypes.STRING;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.shaded.com.fasterxml.jackson.core.JsonFactory;
import org.apache.iceberg.shaded.com.fasterxml.jackson.core.JsonParser;
import org.apache.iceberg.shaded.com.fasterxml.jackson.core.JsonToken;
import org.jspecify.annotations.Nullable;

/**
 * The operators {@code ->} and {@code ->>} on JSON in a string. The last argument says whether the
 * result is text, which has no quotes. Any other value is given as it was written.
 */
final class JsonFunctions {
  static final List<Scalar> ALL =
      List.of(
          new Scalar(
              "$JSON_FIELD",
              List.of(STRING(), STRING(), BOOLEAN()),
              STRING(),
              v -> field((String) v[0], (String) v[1], (boolean) v[2])),
          new Scalar(
              "$JSON_ELEMENT",
              List.of(STRING(), INT(), BOOLEAN()),
              STRING(),
              v -> element((String) v[0], (int) v[1], (boolean) v[2])));

  private static final JsonFactory JSON = new JsonFactory();

  /** A field of an object, or an element of an array, which has no name. */
  private record Member(@Nullable String name, String json, @Nullable String text) {}

  private JsonFunctions() {}

  /** Of fields with one name, the last counts. */
  private static @Nullable String field(String json, String name, boolean asText) {
    return members(json, JsonToken.START_OBJECT).stream()
        .filter(member -> name.equals(member.name()))
        .reduce((first, second) -> second)
        .map(asText ? Member::text : Member::json)
        .orElse(null);
  }

  /** The elements count from 0, or from -1 at the end. */
  private static @Nullable String element(String json, int place, boolean asText) {
    List<Member> all = members(json, JsonToken.START_ARRAY);
    int index = place < 0 ? all.size() + place : place;
    if (index < 0 || index >= all.size()) {
      return null;
    }
    return asText ? all.get(index).text() : all.get(index).json();
  }

  /** None for a text that is no JSON, as with Flink's own JSON functions. */
  private static List<Member> members(String json, JsonToken start) {
    List<Member> members = new ArrayList<>();
    try (JsonParser in = JSON.createParser(json.toCharArray())) {
      if (in.nextToken() != start) {
        return members;
      }
      for (JsonToken value = in.nextValue();
          value != null && !value.isStructEnd();
          value = in.nextValue()) {
        String name = in.currentName();
        int from = (int) in.currentTokenLocation().getCharOffset();
        String text = value.isScalarValue() ? in.getText() : "";
        in.skipChildren();
        String written =
            value.isScalarValue() && value != JsonToken.VALUE_STRING
                ? text
                : json.substring(from, (int) in.currentLocation().getCharOffset());
        members.add(
            new Member(
                name,
                written,
                value == JsonToken.VALUE_NULL ? null : value.isScalarValue() ? text : written));
      }
      return members;
    } catch (IOException malformed) {
      return List.of();
    }
  }
}
