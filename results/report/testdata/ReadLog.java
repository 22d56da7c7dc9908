import java.util.Map;
import java.util.TreeMap;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramLogReader;

/** Prints the count and the percentiles, in nanoseconds, of each tag of an interval log. */
public class ReadLog {
    public static void main(String[] args) throws Exception {
        Map<String, Histogram> sums = new TreeMap<>();
        try (HistogramLogReader reader = new HistogramLogReader(args[0])) {
            for (Histogram next; (next = (Histogram) reader.nextIntervalHistogram()) != null; ) {
                sums.merge(next.getTag(), next, (sum, interval) -> {
                    sum.add(interval);
                    return sum;
                });
            }
        }
        sums.forEach((tag, sum) -> {
            StringBuilder line = new StringBuilder(tag + " " + sum.getTotalCount());
            for (double percent : new double[] {50, 90, 99, 99.9, 100}) {
                line.append(" ").append(sum.getValueAtPercentile(percent));
            }
            System.out.print(line + "\n");
        });
    }
}
