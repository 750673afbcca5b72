"""Reads a block of keys, and hashes them.

The hash of a key of up to 64 bits is one to one. A wider key is also kept as a record of 64-bit
words, to be compared with the one that its hash finds.
"""

cdef enum:
    RECORD_WORDS = 4096  # in a block's records, which then stay in L1

cdef struct KeyColumn:
    Operand items
    intp origin  # the entry that `items` starts at
    intp first_word, words  # its part of a record
    BitField field
    uint64_t infinity  # its bits, for floats; else 0

cdef struct Keys:
    KeyColumn* columns
    intp column_count
    intp count  # of entries
    StringChunks* strings  # in place of the columns, if the only key is a column of strings
    int direct_bits  # if not 0, a key has only so many, and is its own hash
    intp width  # words in a record; 0 if one word holds the whole key
    intp block  # entries read at a time
    bint has_strings
    bint dropping
    bint colliding
    uint64_t salt

cdef enum:
    FEWEST_PACKED = 1 << 15  # entries, which repay a sample and a pass to find their range
    FEWEST_MEASURED_BITS = 11  # of a lone key; fewer values are hashed as quickly as measured
    MOST_DIRECT_BITS = 20  # such a table takes 4 MB, however few keys there are


cdef inline const char* upcoming_keys(const Keys* keys, intp start, void* cached) noexcept nogil:
    """A packed column is read in bursts, which stall unless it was fetched before."""
    cdef const Operand* items = &keys.columns.items
    if keys.column_count > 1 or keys.width or not is_packed(items):
        return <char*>cached
    return items.data + items.size * (start - keys.columns.origin)


cdef inline bint is_string(cnp.dtype dtype) noexcept:
    return dtype.kind == c"S" or dtype.kind == c"U"


cdef inline bint is_interned(cnp.dtype dtype) noexcept:
    return dtype.kind == c"O" or dtype.kind == c"T"


cpdef cnp.ndarray check_keys(object value, str name):
    cdef cnp.ndarray keys = as_array(value, name)
    if not (category_of(array_kind(keys)) <= REAL or is_time(keys.descr) or is_string(keys.descr)
            or is_interned(keys.descr)):
        raise TypeError(
            f"{name} has dtype {keys.dtype}, but must hold integers, bool, floats of up to 64 "
            "bits, times, strings or objects; pass the parts of a record or a complex number as a "
            "tuple")
    return keys


@cython.final
cdef class Nullable:
    """Integers, of which one value stands for a missing key.

    If they are known to be `codes` below some number, and that value -1, they need no measuring.
    """
    cdef cnp.ndarray integers
    cdef uint64_t missing
    cdef intp codes

    def __init__(self, integers, missing, codes=-1):
        self.integers = as_array(integers, "keys")
        self.missing, self.codes = missing % 2 ** 64, codes


cdef cnp.ndarray array_of(object keys):
    return (<Nullable>keys).integers if type(keys) is Nullable else keys


cdef int attach_column(KeyColumn* column, object given) except -1:
    """Floats and times are read as their bits. Strings of fixed width stay opaque."""
    column.origin, column.words, column.infinity, column.field.bits = 0, 1, 0, 64
    column.field.shift, column.field.missing = 0, <uint64_t>-1
    if type(given) is StringBuffers:  # its interner gives a null the code -1
        column.field.nullable = (<StringBuffers>given).has_nulls
        return 0
    cdef cnp.ndarray keys = array_of(given)
    attach_flat(&column.items, keys)
    cdef Kind kind = column.items.kind
    column.infinity = infinity_bits(kind) if category_of(kind) == REAL else 0
    column.field.nullable = column.infinity or is_time(keys.descr) or is_interned(keys.descr)
    column.field.missing = NAT
    if type(given) is Nullable:
        column.field.nullable, column.field.missing = True, (<Nullable>given).missing
    if is_string(keys.descr):
        column.words = max(ceil_div(column.items.size, 8), 1)
    elif column.infinity or is_time(keys.descr):
        column.items.kind = kind_for(c"u", column.items.size)
    return 0


@cython.final
@cython.internal
cdef class KeyReader:
    cdef Keys keys
    cdef list arrays, interners, interned
    cdef cnp.ndarray storage

    cdef int point_at(self, list arrays) except -1:
        """They must have the dtypes of any before them."""
        cdef intp k
        self.arrays = arrays
        for k in range(self.keys.column_count):
            attach_column(&self.keys.columns[k], arrays[k])
        return 0

    cdef int prepare(self, intp start, intp count) except -1:
        """Number those of these entries that the table cannot read as they are."""
        cdef KeyColumn* column
        cdef cnp.ndarray numbers
        cdef Interner interner
        cdef intp k
        for k in range(self.keys.column_count):
            interner = self.interners[k]
            if interner is None:
                continue
            if self.interned[k] is None or len(self.interned[k]) < count:
                self.interned[k] = new_scratch(8 * count, False).view(np.uint64)
            numbers = self.interned[k][:count]
            interner.number_stretch(self.arrays[k], start, numbers)
            column = &self.keys.columns[k]
            attach_flat(&column.items, numbers)
            column.origin = start
        return 0


cdef intp place_fields(Keys* keys) noexcept:
    """Neighbouring keys share a word where their bits fit it. Returns how many words there are."""
    cdef KeyColumn* column
    cdef intp k, words = 0
    cdef int used = 64
    for k in range(keys.column_count):
        column = &keys.columns[k]
        if used + column.field.bits <= 64:
            column.first_word, column.field.shift = words - 1, used
            used += column.field.bits
        else:
            column.first_word, column.field.shift, used = words, 0, column.field.bits
            words += column.words
    return words


cdef int direct_bits_for(const Keys* keys, intp words) noexcept:
    """The bits of a direct table for these keys, or 0 if it would be too large for them."""
    cdef const BitField* last = &keys.columns[keys.column_count - 1].field
    cdef int bits = last.shift + last.bits
    cdef bint fits = words == 1 and bits <= MOST_DIRECT_BITS and (
        tuning.strategy == BY_DIRECT_TABLE or <intp>1 << bits <= 2 * keys.count)
    return bits if fits else 0


cdef inline bint packing_pays(Keys* keys, intp plain_words) noexcept:
    cdef intp words = place_fields(keys)
    return words < plain_words or direct_bits_for(keys, words)


cdef int pack_keys(Keys* keys, list arrays) except -1:
    """Give each key only the bits that it needs, if that saves a word or allows a direct table."""
    cdef intp k, plain_words = place_fields(keys)
    cdef KeyColumn* column
    cdef list guessed = []
    for k in range(keys.column_count):
        column, given = &keys.columns[k], arrays[k]
        if type(given) is StringBuffers:
            column.field = field_for_codes(keys.count, column.field.nullable)
        elif type(given) is Nullable and (<Nullable>given).codes >= 0:
            column.field = field_for_codes(max((<Nullable>given).codes, 1), True)
        elif category_of(array_kind(array_of(given))) <= INTEGER or is_time(array_of(given).descr):
            column.field.bits = guess_field(&column.field, &column.items, keys.count)
            guessed.append(k)
    if guessed and keys.column_count == 1 and tuning.strategy == FREE and (
            keys.columns.field.bits < FEWEST_MEASURED_BITS):
        keys.columns.field.bits = 64
    for k in guessed if packing_pays(keys, plain_words) else ():
        column = &keys.columns[k]
        if column.field.bits < 64:
            measure_field(&column.field, &column.items, keys.count)
    for k in range(0 if packing_pays(keys, plain_words) else keys.column_count):
        keys.columns[k].field.bits = 64
    return 0


cdef KeyReader new_reader(list arrays, list names, bint dropna, intp attempt, bint packed):
    """Unless the keys are `packed`, it can be pointed at others of the same dtypes."""
    cdef KeyReader reader = KeyReader.__new__(KeyReader)
    cdef Keys* keys = &reader.keys
    cdef intp k
    keys.column_count, keys.salt = len(arrays), salt_for(attempt)
    reader.storage = new_scratch(keys.column_count * sizeof(KeyColumn), False)
    keys.columns = <KeyColumn*>reader.storage.data
    reader.point_at(arrays)
    if type(arrays[0]) is not StringBuffers:
        keys.count = cnp.PyArray_SIZE(array_of(arrays[0]))
    else:
        keys.count = (<StringBuffers>arrays[0]).size
        if len(arrays) == 1:
            keys.strings, keys.columns.words = &(<StringBuffers>arrays[0]).chunks, STRING_WORDS
    if packed and not keys.strings and (
            keys.count and tuning.strategy == BY_DIRECT_TABLE
            or keys.count >= FEWEST_PACKED and tuning.strategy == FREE):
        pack_keys(keys, arrays)
    cdef intp words = place_fields(keys)
    reader.interned, reader.interners = [None] * len(arrays), [None] * len(arrays)
    for k in range(keys.column_count):
        keys.has_strings |= type(arrays[k]) is StringBuffers
        keys.dropping |= dropna and keys.columns[k].field.nullable
        if cnp.PyArray_Check(arrays[k]) and is_interned((<cnp.ndarray>arrays[k]).descr):
            reader.interners[k] = interner_for(arrays[k], names[k], attempt)
    keys.width, keys.direct_bits = words if words > 1 else 0, direct_bits_for(keys, words)
    keys.block = min(max(RECORD_WORDS // words, 1), <intp>BLOCK)
    keys.colliding = tuning.strategy == BY_COLLIDING and attempt == 0
    return reader


cdef uint64_t missing_hash(const Keys* keys) noexcept nogil:
    """No other key has this hash: a record's is odd, and packed keys have no field of 0."""
    cdef uint64_t word = 0 if keys.columns.field.bits < 64 else keys.columns.field.missing
    if keys.strings:
        word = null_hash()
    elif keys.width:
        return 0
    if not keys.direct_bits:
        key_loops().scramble(&word, &word, 1, keys.salt)
    return word


cdef const uint64_t* read_numbers(
    const KeyColumn* column, intp start, intp count, uint64_t* buffer
) noexcept nogil:
    """Equal keys get equal bits."""
    cdef const char* bits = read_block(
        &column.items, 0, start - column.origin, count, Kind.U64, buffer)
    if not column.infinity:
        return <const uint64_t*>bits
    if bits != <char*>buffer:
        memcpy(buffer, bits, 8 * count)
    key_loops().canonical_floats(
        buffer, count, (<uint64_t>1 << 8 * column.items.size - 1) - 1, column.infinity)
    return buffer


cdef inline uint64_t last_word(const char* text, intp size) noexcept nogil:
    """A longer text's last word overlaps the one before."""
    cdef uint64_t word = 0
    cdef intp j
    if size >= 8:
        memcpy(&word, text + size - 8, 8)
    for j in range(size if size < 8 else 0):
        word |= <uint64_t><unsigned char>text[j] << 8 * j
    return word


cdef inline Rows texts_at(
    const KeyColumn* column, intp start, intp count, void* spare
) noexcept nogil:
    cdef Rows rows = Rows(column.items.data, NULL, 0, 0)
    locate(&rows, &column.items.entries, start, count, <intp*>spare)
    return rows


cdef void record_texts(
    Rows rows, intp size, intp count, Keys keys, uint64_t* records, uint64_t* hashes
) noexcept nogil:
    """Copy one column into the records, and mix it into the hashes."""
    cdef uint64_t[2] pair
    cdef uint64_t state
    cdef const char* text
    cdef intp i, j, last = max(size - 1, 0) // 8
    for i in range(count):
        text, state = row_at(rows, i), hashes[i]
        prefetch(text + <intp>STREAM_AHEAD)
        for j in range(last // 2):
            memcpy(pair, text + 16 * j, 16)
            memcpy(records + 2 * j, text + 16 * j, 16)
            state = absorb(state, pair[0], pair[1], keys.salt)
        pair[0], pair[1] = last_word(text, size), 0
        if last % 2:
            pair[1] = records[last - 1] = last_word(text, 8 * last)
        records[last], hashes[i] = pair[0], mixed(absorb(state, pair[0], pair[1], keys.salt))
        records += keys.width


cdef void record_numbers(
    const uint64_t* bits, const uint64_t* next_bits, intp count, Keys keys, uint64_t* records,
    uint64_t* hashes
) noexcept nogil:
    """The same for a column of numbers and any next one, since a hash takes in two words."""
    cdef uint64_t word, next_word = 0
    cdef intp i
    for i in range(count):
        prefetch(<char*>(bits + i) + <intp>STREAM_AHEAD)
        word = records[i * keys.width] = bits[i]
        if next_bits:
            prefetch(<char*>(next_bits + i) + <intp>STREAM_AHEAD)
            next_word = records[i * keys.width + 1] = next_bits[i]
        hashes[i] = mixed(absorb(hashes[i], word, next_word, keys.salt))


cdef const uint64_t* read_word(
    const KeyColumn** column, const KeyColumn* end, intp start, intp count, uint64_t* out,
    uint64_t* spare
) noexcept nogil:
    """One word of each key's record. It moves `column` past those that make up that word."""
    cdef const KeyColumn* first = column[0]
    column[0] += 1
    if first.field.bits == 64:
        return read_numbers(first, start, count, out)
    key_loops().pack_field(out, read_numbers(first, start, count, spare), count, &first.field)
    while column[0] < end and column[0].first_word == first.first_word:
        key_loops().pack_field(
            out, read_numbers(column[0], start, count, spare), count, &column[0].field)
        column[0] += 1
    return out


cdef void clear_missing(
    const Keys* keys, const uint64_t* records, intp width, intp count, uint64_t* hashes
) noexcept nogil:
    """Give the hash 0 to each entry of which some key is missing."""
    cdef const BitField* field
    cdef const uint64_t* own
    cdef uint64_t mask, missing
    cdef intp i, k
    for k in range(keys.column_count):
        field, own = &keys.columns[k].field, records + keys.columns[k].first_word
        mask = UINT64_MAX >> 64 - field.bits << field.shift
        missing = field.missing if field.bits == 64 else 0
        for i in range(count if field.nullable else 0):
            hashes[i] &= -<uint64_t>(own[i * width] & mask != missing)


cdef void read_narrow_keys(
    const Keys* keys, intp start, intp count, uint64_t* hashes, void* spare
) noexcept nogil:
    """Those that one word holds whole."""
    cdef const KeyColumn* column = keys.columns
    cdef const uint64_t* bits = hashes
    cdef Rows rows
    cdef intp i
    if column.items.kind == Kind.OPAQUE:
        rows = texts_at(column, start, count, spare)
        for i in range(count):
            hashes[i] = last_word(row_at(rows, i), column.items.size)
    else:
        bits = read_word(
            &column, column + keys.column_count, start, count, hashes, <uint64_t*>spare)
    if keys.dropping and keys.column_count > 1:
        clear_missing(keys, hashes, 1, count, hashes)
    if not keys.direct_bits:
        key_loops().scramble(hashes, bits, count, keys.salt)


cdef void read_records(
    const Keys* keys, intp start, intp count, uint64_t* hashes, uint64_t* records, uint64_t* spare
) noexcept nogil:
    cdef const KeyColumn* column = keys.columns
    cdef const KeyColumn* end = column + keys.column_count
    cdef const uint64_t* bits
    cdef const uint64_t* next_bits
    cdef uint64_t* own
    cdef uint64_t seed = mixed(keys.salt)
    cdef intp i
    loops.fill(<char*>hashes, <char*>&seed, 8, count)
    while column < end:
        own, next_bits = records + column.first_word, NULL
        if column.items.kind == Kind.OPAQUE:
            record_texts(texts_at(column, start, count, spare), column.items.size, count, keys[0],
                         own, hashes)
            column += 1
            continue
        bits = read_word(&column, end, start, count, spare, spare + 2 * count)
        if column < end and column.items.kind != Kind.OPAQUE:
            next_bits = read_word(&column, end, start, count, spare + count, spare + 2 * count)
        record_numbers(bits, next_bits, count, keys[0], own, hashes)
    for i in range(count if keys.dropping else 0):
        hashes[i] |= 1
    if keys.colliding:
        collide(hashes, count)
    if keys.dropping:
        clear_missing(keys, records, keys.width, count, hashes)


cdef bint read_keys(
    const Keys* keys, intp start, intp count, uint64_t* hashes, uint64_t* records, void* spare
) noexcept nogil:
    """Returns whether the records must be compared. If not, they are left unwritten.

    `spare` has room for three words for each entry.
    """
    cdef bint hashed = keys.width != 0
    if keys.strings:
        hashed = record_strings(
            keys.strings, start, count, keys.salt, keys.colliding, hashes, records)
        key_loops().scramble(hashes, hashes, count, keys.salt)
    elif hashed:
        read_records(keys, start, count, hashes, records, <uint64_t*>spare)
    else:
        read_narrow_keys(keys, start, count, hashes, spare)
    return hashed
