import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;

/** Runs the manual's examples on the files in the working folder. tests/it/backends/examples.rs describes them. */
class Main {
    public static void main(String[] arguments) throws Exception {
        for (String line : Files.readAllLines(Path.of("users.tsv"))) {
            String[] row = line.split("\t");
            System.out.println(Tokens.sign(row[0], row[1], row[2]));
        }
        for (String line : Files.readAllLines(Path.of("requests.tsv"))) {
            String[] row = line.split("\t");
            var headers = Arrays.stream(row)
                .skip(2)
                .map(header -> header.split(": "))
                .collect(Collectors.toMap(header -> header[0], header -> header[1]));
            System.out.println(Webhooks.isFromRollcall(row[0], headers::get, row[1].getBytes(UTF_8)));
        }
    }
}
