package dev.freshet.planner.function;

import dev.freshet.operators.expression.ViewFailure;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/** PostgreSQL's patterns for numbers, as far as digits, separators, {@code FM} and some signs. */
@Internal
public final class NumberPattern {
  private static final Pattern FORM =
      Pattern.compile(
          "(FM)?(\\$?)([09](?:[09,G]*[09])?)(?:[.D]([09]+))?(%?)", Pattern.CASE_INSENSITIVE);

  private NumberPattern() {}

  public static String format(BigDecimal number, String pattern) {
    Matcher form = FORM.matcher(pattern);
    if (!form.matches()) {
      throw new ViewFailure(
          "The pattern '"
              + pattern
              + "' is not one like 'FM$999,990.00%'. Format the number with PRINTF.");
    }
    boolean trims = form.group(1) != null;
    String places = form.group(3).replace('G', ',').replace('g', ',');
    String decimals = form.group(4) == null ? "" : form.group(4);
    BigDecimal rounded = number.setScale(decimals.length(), RoundingMode.HALF_UP);
    String[] digits = (rounded.abs().toPlainString() + ".").split("\\.", -1);
    boolean fits = digits[0].length() <= places.replace(",", "").length();

    String fraction = fits ? digits[1] : "#".repeat(decimals.length());
    while (trims && fraction.endsWith("0") && fraction.length() > decimals.lastIndexOf('0') + 1) {
      fraction = fraction.substring(0, fraction.length() - 1);
    }
    String whole =
        fits
            ? filled(places, digits[0].equals("0") && !fraction.isEmpty() ? "" : digits[0])
            : places.replace('0', '#').replace('9', '#');
    String signed = (rounded.signum() < 0 ? "-" : "") + whole;
    return form.group(2)
        + " ".repeat(trims ? 0 : 1 + places.length() - signed.length())
        + signed
        + (decimals.isEmpty() ? "" : "." + fraction)
        + form.group(5);
  }

  /** From the right, until the digits are used up and no 0 of the pattern is left. */
  private static String filled(String places, String digits) {
    StringBuilder text = new StringBuilder();
    int left = digits.length();
    for (int at = places.length() - 1;
        at >= 0 && (left > 0 || places.lastIndexOf('0', at) >= 0);
        at--) {
      text.append(places.charAt(at) == ',' ? ',' : left > 0 ? digits.charAt(--left) : '0');
    }
    return text.reverse().toString();
  }
}
