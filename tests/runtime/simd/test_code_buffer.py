from vizbow.runtime.simd.code_buffer import fill_code_buffer, is_buffer_full


def test_code_buffer_grows_when_capacity_exceeded():
    row_count, row_length, first_rows = 200, 3, []

    def write_rows(first_row, buffer):
        first_rows.append(first_row)
        for row in range(first_row, row_count):
            if is_buffer_full(buffer, row, row_length):
                return row
            entries = slice(buffer.starts[row], buffer.starts[row] + row_length)
            buffer.words[entries] = buffer.weights[entries] = row
            buffer.starts[row + 1] = entries.stop
        return row_count

    buffer = fill_code_buffer(write_rows, row_count, typical_length=0, max_length=row_length)
    expected = [row for row in range(row_count) for _ in range(row_length)]
    assert len(first_rows) > 1
    assert buffer.words.tolist() == buffer.weights.tolist() == expected
